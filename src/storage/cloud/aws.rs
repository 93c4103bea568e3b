//! The usual AWS settings. `object_store` reads most `AWS_*` variables, but neither profiles nor
//! `AWS_EC2_METADATA_DISABLED`, and it refuses an `http://` endpoint unless told twice.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use object_store::ClientConfigKey;
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey as Key};

use crate::{Error, Result};

pub type Settings = HashMap<Key, String>;

pub(super) fn builder(url: &str) -> Result<AmazonS3Builder> {
    let builder = AmazonS3Builder::new().with_url(url);
    Ok(settings()?
        .into_iter()
        .fold(builder, |builder, (key, value)| {
            builder.with_config(key, value)
        }))
}

/// From the environment and, for what that leaves open, from the profile.
pub fn settings() -> Result<Settings> {
    let variables = std::env::vars_os()
        .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
    let variables = variables
        .filter(|(name, value)| name.starts_with("AWS_") && !value.is_empty())
        .collect();
    resolve(
        &variables,
        std::env::home_dir().unwrap_or_default().join(".aws"),
    )
}

fn resolve(variables: &BTreeMap<String, String>, folder: PathBuf) -> Result<Settings> {
    let known = variables
        .iter()
        .filter_map(|(name, value)| Some((name.to_lowercase().parse().ok()?, value.clone())));
    let mut settings: Settings = known.collect();

    let name = variables
        .get("AWS_PROFILE")
        .map_or("default", String::as_str);
    let read = |variable: &str, file: &str| {
        std::fs::read_to_string(
            variables
                .get(variable)
                .map_or(folder.join(file), PathBuf::from),
        )
        .unwrap_or_default()
    };
    let text = read("AWS_CONFIG_FILE", "config")
        + "\n[]\n"
        + &read("AWS_SHARED_CREDENTIALS_FILE", "credentials");
    let profile = profile(&text, name);
    let from_profile = |entry: &str| profile.get(entry).map(|&value| value.to_owned());

    if !settings.contains_key(&Key::AccessKeyId)
        && !settings.contains_key(&Key::WebIdentityTokenFile)
    {
        if profile.contains_key("aws_access_key_id") {
            settings.remove(&Key::Token);
            let entries = [
                "aws_access_key_id",
                "aws_secret_access_key",
                "aws_session_token",
            ];
            settings.extend(
                entries
                    .iter()
                    .filter_map(|entry| entry.parse().ok().zip(from_profile(entry))),
            );
        } else if variables.contains_key("AWS_PROFILE") {
            return Err(Error::Usage(format!(
                "the AWS profile `{name}` has no keys. For a profile that signs in another way, first run \
                 eval \"$(aws configure export-credentials --format env)\""
            )));
        }
    }
    let is_true =
        |value: Option<&String>| value.is_some_and(|value| value.eq_ignore_ascii_case("true"));
    let has = |key| settings.contains_key(&key);
    let has_credentials = has(Key::AccessKeyId)
        || has(Key::WebIdentityTokenFile) && has(Key::RoleArn)
        || has(Key::ContainerCredentialsRelativeUri)
        || has(Key::ContainerCredentialsFullUri) && has(Key::ContainerAuthorizationTokenFile)
        || is_true(settings.get(&Key::SkipSignature));
    if !has_credentials && is_true(variables.get("AWS_EC2_METADATA_DISABLED")) {
        return Err(Error::Usage(
            "no AWS credentials: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE"
                .to_owned(),
        ));
    }

    let region = [
        settings.remove(&Key::Region),
        settings.remove(&Key::DefaultRegion),
        from_profile("region"),
    ];
    settings.insert(
        Key::Region,
        region
            .into_iter()
            .flatten()
            .next()
            .unwrap_or_else(|| "us-east-1".to_owned()),
    );
    let endpoint = [
        settings.remove(&Key::S3Endpoint),
        settings.remove(&Key::Endpoint),
        from_profile("endpoint_url"),
    ];
    if let Some(endpoint) = endpoint.into_iter().flatten().next() {
        // The client panics on what is no URL.
        let url = url::Url::parse(&endpoint)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or_else(|| {
            Error::Usage("the S3 endpoint must be a URL such as https://host:9000".into())
        })?;
        settings
            .entry(Key::Client(ClientConfigKey::AllowHttp))
            .or_insert((url.scheme() == "http").to_string());
        settings.insert(Key::Endpoint, url.as_str().trim_end_matches('/').to_owned());
    }
    Ok(settings)
}

/// The entries under `[name]` and `[profile name]`. Later ones win.
fn profile<'a>(text: &'a str, name: &str) -> HashMap<&'a str, &'a str> {
    let (mut entries, mut is_inside) = (HashMap::new(), false);
    for line in text.lines() {
        if let Some((section, _)) = line
            .trim()
            .strip_prefix('[')
            .and_then(|rest| rest.split_once(']'))
        {
            is_inside = section.strip_prefix("profile ").unwrap_or(section).trim() == name;
        } else if let Some((key, value)) = line.split_once('=').filter(|_| is_inside) {
            entries.insert(key.trim(), value.trim());
        }
    }
    entries
}

#[cfg(test)]
mod tests {
    use super::*;

    fn resolved(variables: &[(&str, &str)]) -> Result<Settings> {
        let folder = tempfile::tempdir().unwrap();
        let keys =
            "[other]\naws_access_key_id=O\naws_session_token=T\n[lab]\r\naws_access_key_id = L\r\n";
        std::fs::write(folder.path().join("credentials"), keys).unwrap();
        std::fs::write(
            folder.path().join("config"),
            "[profile lab]\nregion=r\nendpoint_url=http://127.0.0.1:9",
        )
        .unwrap();
        let variables = variables
            .iter()
            .map(|&(name, value)| (name.to_owned(), value.to_owned()));
        resolve(&variables.collect(), folder.path().to_owned())
    }

    #[test]
    fn the_environment_wins_and_the_named_profile_fills_in() {
        let settings = resolved(&[("AWS_PROFILE", "lab")]).unwrap();
        let values = [
            Key::AccessKeyId,
            Key::Token,
            Key::Region,
            Key::Client(ClientConfigKey::AllowHttp),
        ];
        assert_eq!(
            values.map(|key| settings.get(&key).map(String::as_str)),
            [Some("L"), None, Some("r"), Some("true")]
        );
        let settings = resolved(&[("AWS_PROFILE", "other"), ("AWS_ACCESS_KEY_ID", "E")]).unwrap();
        assert_eq!(
            values.map(|key| settings.get(&key).map(String::as_str)),
            [Some("E"), None, Some("us-east-1"), None]
        );
    }

    #[test]
    fn what_cannot_work_is_refused_before_any_request() {
        let refusal = |variables: &[_]| resolved(variables).unwrap_err().to_string();
        assert!(refusal(&[("AWS_EC2_METADATA_DISABLED", "true")]).contains("no AWS credentials"));
        assert!(refusal(&[("AWS_PROFILE", "absent")]).contains("`absent` has no keys"));
        assert!(
            refusal(&[("AWS_PROFILE", "lab"), ("AWS_ENDPOINT_URL", "localhost:9")])
                .contains("must be a URL")
        );
    }
}
