//! One bucket or container: its client, and the requests that datasets and inputs share.

use std::fs::File;
use std::io::{Read, Write};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant, SystemTime};

use futures::{StreamExt, TryStreamExt};
use object_store::azure::MicrosoftAzureBuilder;
use object_store::client::{HttpError, HttpErrorKind};
use object_store::gcp::GoogleCloudStorageBuilder;
use object_store::path::Path;
use object_store::{GetOptions, ObjectMeta, ObjectStore, ObjectStoreExt, RetryConfig};
use tokio::runtime::Runtime;

use super::explain::explain;
use super::listing::ListingFilter;
use super::{aws, local_failure};
use crate::{Error, Result};

/// Larger objects travel in parts, so that each request ends within the client's timeout and is
/// retried by itself.
pub const PART_BYTES: u64 = 8 << 20;

const PARTS_AT_ONCE: usize = 4;

const MAX_RETRIES: usize = 6;
const RETRY_TIMEOUT: Duration = Duration::from_secs(60);

const SCHEMES: [&str; 7] = ["s3", "s3a", "gs", "az", "azure", "abfs", "abfss"];

#[derive(Clone)]
pub struct Bucket {
    store: Arc<dyn ObjectStore>,
    /// Such as `s3://name`.
    url: String,
    filter: ListingFilter,
    #[cfg(any(test, feature = "query"))]
    pub(super) s3_access: Option<aws::S3Access>,
}

/// The client's own `Debug` prints keys.
impl std::fmt::Debug for Bucket {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.url)
    }
}

#[derive(Clone, Debug)]
pub struct Object {
    pub key: String,
    pub size: u64,
    pub written: SystemTime,
}

impl From<ObjectMeta> for Object {
    fn from(meta: ObjectMeta) -> Self {
        Self {
            key: meta.location.into(),
            size: meta.size,
            written: meta.last_modified.into(),
        }
    }
}

/// The bucket's URL, and the key without slashes around it. The key has no escapes, as in `aws s3`.
pub fn split_url(url: &str) -> Result<(String, &str)> {
    let (scheme, rest) = url.split_once("://").unwrap_or_default();
    let (scheme, (bucket, key)) = (
        scheme.to_ascii_lowercase(),
        rest.split_once('/').unwrap_or((rest, "")),
    );
    // These messages leave out the URL, which may hold a credential.
    let refusal = if !SCHEMES.contains(&scheme.as_str()) {
        format!("{scheme}:// is not an object store. Give a local path, or s3://, gs:// or az://")
    } else if bucket.contains(':') || rest.contains('?') {
        "a URL cannot hold a credential, port or query. \
         Set them in the environment, as with AWS_ENDPOINT_URL"
            .into()
    } else if bucket.is_empty() {
        format!("the URL names no bucket. Write {scheme}://BUCKET/FOLDER")
    } else {
        return Ok((format!("{scheme}://{bucket}"), key.trim_matches('/')));
    };
    Err(Error::Usage(refusal))
}

pub(super) static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(4)
        .enable_all()
        .build();
    runtime.expect("the system can start a few threads")
});

/// Blocks on a request. Unlike the runtime's `block_on`, this also works in a caller's async code.
pub fn wait<T>(request: impl Future<Output = T>) -> T {
    let _entered = RUNTIME.enter();
    futures::executor::block_on(request)
}

pub fn unless_absent<T>(outcome: object_store::Result<T>) -> object_store::Result<Option<T>> {
    match outcome {
        Err(object_store::Error::NotFound { .. }) => Ok(None),
        outcome => outcome.map(Some),
    }
}

/// Repeats a request whose answer was lost, which the client does not do for deletes and
/// conditional PUTs. If the first PUT arrived, the second is turned away, and its caller then reads
/// what is there.
pub async fn until_answered<T>(
    request: impl AsyncFn() -> object_store::Result<T>,
) -> object_store::Result<T> {
    let (started, mut retries) = (Instant::now(), 0);
    loop {
        match request().await {
            Err(error)
                if lacks_answer(&error)
                    && retries < MAX_RETRIES
                    && started.elapsed() < RETRY_TIMEOUT =>
            {
                tokio::time::sleep(Duration::from_millis(50 << retries)).await;
                retries += 1;
            }
            outcome => return outcome,
        }
    }
}

fn lacks_answer(error: &(dyn std::error::Error + 'static)) -> bool {
    let mut causes = std::iter::successors(Some(error), |&cause| cause.source());
    let kind = causes.find_map(|cause| cause.downcast_ref().map(HttpError::kind));
    matches!(
        kind,
        Some(HttpErrorKind::Interrupted | HttpErrorKind::Timeout)
    )
}

fn retries() -> RetryConfig {
    RetryConfig {
        max_retries: MAX_RETRIES,
        retry_timeout: RETRY_TIMEOUT,
        ..RetryConfig::default()
    }
}

fn cannot_open(url: &str) -> impl FnOnce(object_store::Error) -> Error {
    move |cause| Error::io("open", url)(explain(&cause))
}

impl Bucket {
    /// Sends no request. `url` is as [`split_url`] gives it.
    pub fn open(url: &str) -> Result<Self> {
        if url.starts_with("s3") {
            return Self::open_s3(url, aws::settings()?);
        }
        let filter = ListingFilter::default();
        if url.starts_with("gs") {
            let builder = GoogleCloudStorageBuilder::from_env()
                .with_url(url)
                .with_retry(retries());
            let store = builder.with_http_connector(filter.clone()).build();
            Ok(Self::new(store.map_err(cannot_open(url))?, url, filter))
        } else {
            let builder = MicrosoftAzureBuilder::from_env()
                .with_url(url)
                .with_retry(retries());
            let store = builder.with_http_connector(filter.clone()).build();
            Ok(Self::new(store.map_err(cannot_open(url))?, url, filter))
        }
    }

    pub(super) fn open_s3(url: &str, settings: aws::Settings) -> Result<Self> {
        let filter = ListingFilter::default();
        let builder = aws::builder(&settings).with_url(url).with_retry(retries());
        let store = builder.with_http_connector(filter.clone()).build();
        let store = store.map_err(cannot_open(url))?;
        Ok(Self {
            #[cfg(any(test, feature = "query"))]
            s3_access: Some(aws::S3Access::new(settings, &store)),
            ..Self::new(store, url, filter)
        })
    }

    #[cfg(test)]
    pub fn in_memory() -> Self {
        let store = object_store::memory::InMemory::new();
        Self::new(store, "s3://memory", ListingFilter::default())
    }

    fn new(store: impl ObjectStore, url: &str, filter: ListingFilter) -> Self {
        Self {
            store: Arc::new(store),
            url: url.to_owned(),
            filter,
            #[cfg(any(test, feature = "query"))]
            s3_access: None,
        }
    }

    /// Explains the keys that listings have left out since the last call. Many keys below one
    /// odd folder get one explanation.
    pub fn take_unreadable_keys(&self) -> Vec<Error> {
        let reason = "left out, with all below it, since a key cannot be read if it has an empty \
                      part, a part `.` or `..`, or a control character. Copy it to a plain key";
        let keys = self.filter.take_left_out().into_iter();
        keys.map(|key| Error::input(self.url_of(&key), reason))
            .collect()
    }

    pub fn url_of(&self, key: &str) -> String {
        if key.is_empty() {
            self.url.clone()
        } else {
            format!("{}/{key}", self.url)
        }
    }

    pub(super) fn request<T>(
        &self,
        action: &'static str,
        key: &str,
        request: impl AsyncFnOnce(&dyn ObjectStore, &Path) -> object_store::Result<T>,
    ) -> Result<T> {
        wait(self.send(action, key, request))
    }

    async fn send<T>(
        &self,
        action: &'static str,
        key: &str,
        request: impl AsyncFnOnce(&dyn ObjectStore, &Path) -> object_store::Result<T>,
    ) -> Result<T> {
        let outcome = async { request(&*self.store, &Path::parse(key)?).await }.await;
        outcome.map_err(|cause| Error::io(action, self.url_of(key))(explain(&cause)))
    }

    pub fn find(&self, key: &str) -> Result<Option<Object>> {
        self.request("look for", key, async |store, path| {
            Ok(unless_absent(store.head(path).await)?.map(Object::from))
        })
    }

    /// The objects directly in a folder, and the keys of its folders.
    pub fn list_folder(&self, folder: &str) -> Result<(Vec<Object>, Vec<String>)> {
        let found = self.request("list", folder, async |store, path| {
            store.list_with_delimiter(Some(path)).await
        })?;
        let objects = found
            .objects
            .into_iter()
            .map(Object::from)
            .filter(|object| object.key != folder);
        Ok((
            objects.collect(),
            found
                .common_prefixes
                .into_iter()
                .map(String::from)
                .collect(),
        ))
    }

    /// All objects below a folder, a thousand for each request.
    pub fn list_tree(&self, folder: &str) -> Result<Vec<Object>> {
        self.request("list", folder, async |store, path| {
            store
                .list(Some(path))
                .map_ok(Object::from)
                .try_collect()
                .await
        })
    }

    /// The first `length` bytes of an object that has at least that many. Empty if it is gone.
    pub fn read_start(&self, key: &str, length: u64) -> Result<Vec<u8>> {
        self.request("read", key, async |store, path| {
            let start = unless_absent(store.get_range(path, 0..length).await)?;
            Ok(start.unwrap_or_default().into())
        })
    }

    /// Appends an object to `file` and returns its size, or `None` if there is no such object.
    pub fn download(&self, key: &str, file: &mut File) -> Result<Option<u64>> {
        self.request("read", key, async |store, path| {
            let Some(first) = unless_absent(store.get(path).await)? else {
                return Ok(None);
            };
            let (size, e_tag) = (first.meta.size, first.meta.e_tag.clone());
            if size <= PART_BYTES {
                return file
                    .write_all(&first.bytes().await?)
                    .map(|()| Some(size))
                    .map_err(local_failure);
            }
            drop(first);
            let part = async |start: u64| {
                let options = GetOptions::new()
                    .with_range(Some(start..size.min(start + PART_BYTES)))
                    .with_if_match(e_tag.clone());
                store.get_opts(path, options).await?.bytes().await
            };
            let starts = (0..size).step_by(PART_BYTES as usize);
            let mut parts =
                std::pin::pin!(futures::stream::iter(starts.map(&part)).buffered(PARTS_AT_ONCE));
            while let Some(content) = parts.try_next().await? {
                file.write_all(&content).map_err(local_failure)?;
            }
            Ok(Some(size))
        })
    }

    pub(super) async fn upload(&self, key: String, local: &std::path::Path) -> Result<()> {
        let upload = async |store: &dyn ObjectStore, path: &Path| {
            let file = File::open(local).map_err(local_failure)?;
            let size = file.metadata().map_err(local_failure)?.len();
            // S3 takes 10,000 parts.
            let part_bytes = PART_BYTES.max(size.div_ceil(10_000));
            let next_part = || {
                let mut content = Vec::with_capacity(part_bytes.min(size) as usize);
                (&file)
                    .take(part_bytes)
                    .read_to_end(&mut content)
                    .map(|_| content)
                    .map_err(local_failure)
            };
            if size <= part_bytes {
                return store.put(path, next_part()?.into()).await.map(drop);
            }
            let mut upload = store.put_multipart(path).await?;
            let parts =
                (0..size.div_ceil(part_bytes)).map(|_| Ok(upload.put_part(next_part()?.into())));
            let sent = futures::stream::iter(parts)
                .try_buffer_unordered(PARTS_AT_ONCE)
                .try_collect::<()>()
                .await;
            if sent.is_ok() {
                return upload.complete().await.map(drop);
            }
            let _ = upload.abort().await;
            sent
        };
        self.send("write", &key, upload).await
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_plain_text_and_a_refusal_repeats_no_secret() {
        assert_eq!(
            split_url("S3://b/my lake/50%/").unwrap(),
            ("s3://b".to_owned(), "my lake/50%")
        );
        assert_eq!(split_url("abfss://box@account.example").unwrap().1, "");
        for url in [
            "s3://id:hush@b/k",
            "s3://id:hu/sh@b/k",
            "az://b/k?sig=hush",
            "https://hush/k",
            "s3:///hush",
        ] {
            assert!(
                !split_url(url).unwrap_err().to_string().contains("hu"),
                "{url}"
            );
        }
    }
}
