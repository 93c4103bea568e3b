//! Keeps one odd key from failing a whole listing.
//!
//! A store takes any key, but `object_store` cannot address one with an empty part, as in `a//b`,
//! and rejects the page of a listing that has one. It has no option for this, so such entries are
//! taken out of the server's answer before it sees them, and are remembered for a warning.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, PoisonError};

use futures::future::BoxFuture;
use object_store::ClientOptions;
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpRequest, HttpResponse, HttpService, ReqwestConnector,
};

/// The XML elements of an entry and of its key: two for S3 and GCS, and two for Azure.
const ENTRY_ELEMENTS: [(&str, &str); 4] = [
    ("Contents", "Key"),
    ("CommonPrefixes", "Prefix"),
    ("Blob", "Name"),
    ("BlobPrefix", "Name"),
];

/// Makes HTTP clients that filter listings. Clones share what was left out.
#[derive(Clone, Debug, Default)]
pub struct ListingFilter {
    left_out: Arc<Mutex<BTreeSet<String>>>,
}

impl ListingFilter {
    /// The keys left out since the last call, each up to its first odd part.
    pub fn take_left_out(&self) -> BTreeSet<String> {
        std::mem::take(&mut self.left_out.lock().unwrap_or_else(PoisonError::into_inner))
    }

    fn filter(&self, mut xml: String) -> String {
        for (entry, key) in ENTRY_ELEMENTS {
            let (open, close) = (format!("<{entry}>"), format!("</{entry}>"));
            let mut kept = String::with_capacity(xml.len());
            // Each piece ends with one entry.
            for piece in xml.split_inclusive(&close) {
                let (before, element) = piece.split_at(piece.find(&open).unwrap_or(piece.len()));
                match text_of(key, element).and_then(odd_start) {
                    Some(start) => {
                        let left_out = self.left_out.lock();
                        left_out
                            .unwrap_or_else(PoisonError::into_inner)
                            .insert(start.to_owned());
                        kept += before;
                    }
                    None => kept += piece,
                }
            }
            xml = kept;
        }
        xml
    }
}

fn text_of<'a>(element: &str, xml: &'a str) -> Option<&'a str> {
    let (_, rest) = xml.split_once(&format!("<{element}>"))?;
    Some(rest.split_once('<')?.0)
}

/// The key up to the first part that `object_store` refuses, if it has one.
fn odd_start(key: &str) -> Option<&str> {
    let mut end = 0;
    for part in key.split_inclusive('/') {
        end += part.len();
        let name = part.trim_end_matches('/');
        if matches!(name, "" | "." | "..") || has_control_character(name) {
            return Some(&key[..end]);
        }
    }
    None
}

/// Also as XML writes one, such as `&#x9;`.
fn has_control_character(xml_text: &str) -> bool {
    let code_of = |reference: &str| {
        let (digits, _) = reference.split_once(';')?;
        match digits.strip_prefix('x') {
            Some(hex) => u8::from_str_radix(hex, 16).ok(),
            None => digits.parse().ok(),
        }
    };
    let escaped = xml_text.split("&#").skip(1).filter_map(code_of);
    xml_text
        .bytes()
        .chain(escaped)
        .any(|byte| byte.is_ascii_control())
}

impl HttpConnector for ListingFilter {
    fn connect(&self, options: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(FilteringClient {
            client: ReqwestConnector::default().connect(options)?,
            filter: self.clone(),
        }))
    }
}

#[derive(Debug)]
struct FilteringClient {
    client: HttpClient,
    filter: ListingFilter,
}

impl HttpService for FilteringClient {
    // The trait is declared with `async_trait`, which gives it this signature.
    fn call<'client, 'future>(
        &'client self,
        request: HttpRequest,
    ) -> BoxFuture<'future, Result<HttpResponse, HttpError>>
    where
        'client: 'future,
        Self: 'future,
    {
        let mut parameters = request.uri().query().unwrap_or_default().split('&');
        let is_listing = parameters.any(|it| matches!(it, "list-type=2" | "comp=list"));
        Box::pin(async move {
            let response = self.client.execute(request).await?;
            if !is_listing || !response.status().is_success() {
                return Ok(response);
            }
            let (head, body) = response.into_parts();
            let xml = String::from_utf8_lossy(&body.bytes().await?).into_owned();
            Ok(HttpResponse::from_parts(
                head,
                self.filter.filter(xml).into(),
            ))
        })
    }
}
