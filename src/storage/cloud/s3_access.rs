//! Lets another S3 client sign its requests as wavelake's own does. By itself, Polars takes the
//! first keys in `~/.aws/credentials`, from whatever profile.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;

use futures::FutureExt;
use object_store::aws::{AmazonS3, AmazonS3ConfigKey as Key, AwsCredential, AwsCredentialProvider};

use super::aws::Settings;
use super::bucket::RUNTIME;
use super::explain::explain;

/// The settings and the credential provider of one client.
#[derive(Clone)]
pub struct S3Access {
    pub settings: Settings,
    provider: AwsCredentialProvider,
}

impl S3Access {
    pub(super) fn new(settings: Settings, client: &AmazonS3) -> Self {
        Self {
            settings,
            provider: client.credentials().clone(),
        }
    }

    /// The settings and the current credential, as text.
    pub fn options(&self) -> io::Result<BTreeMap<String, String>> {
        let credential = futures::executor::block_on(self.credential())?;
        let mut settings = self.settings.clone();
        settings.insert(Key::AccessKeyId, credential.key_id.clone());
        settings.insert(Key::SecretAccessKey, credential.secret_key.clone());
        settings.extend(credential.token.clone().map(|token| (Key::Token, token)));
        Ok(settings
            .into_iter()
            .map(|(key, value)| (key.as_ref().to_owned(), value))
            .collect())
    }

    /// The credential to sign with now. The provider caches it, and renews it when it expires.
    pub fn credential(
        &self,
    ) -> impl Future<Output = io::Result<Arc<AwsCredential>>> + Send + Sync + use<> {
        let provider = self.provider.clone();
        // As a task, it runs on the runtime that the provider's connections belong to.
        let task = RUNTIME.spawn(async move { provider.get_credential().await });
        task.map(|joined| joined?.map_err(|cause| explain(&cause)))
    }
}
