//! Lets another S3 client sign its requests as wavelake's own does. By itself, Polars takes the
//! first keys in `~/.aws/credentials`, from whatever profile.

use std::io;
use std::sync::Arc;

use futures::FutureExt;
use object_store::aws::{AmazonS3, AwsCredential, AwsCredentialProvider};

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
