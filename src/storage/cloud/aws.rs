//! The usual AWS settings. `object_store` reads most `AWS_*` variables, but neither profiles nor
//! `AWS_EC2_METADATA_DISABLED`, and it refuses an `http://` endpoint unless told twice.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use object_store::ClientConfigKey;
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey as Key};

#[cfg(any(test, feature = "query"))]
pub use super::s3_access::S3Access;
use crate::{Error, Result};

pub type Settings = HashMap<Key, String>;

/// The environment's `AWS_*` variables that are not empty.
type Variables = BTreeMap<String, String>;

/// The entries of one profile in `~/.aws`.
type AwsProfile<'a> = HashMap<&'a str, &'a str>;

const KEY_ENTRIES: [(&str, Key); 3] = [
    ("aws_access_key_id", Key::AccessKeyId),
    ("aws_secret_access_key", Key::SecretAccessKey),
    ("aws_session_token", Key::Token),
];

/// Entries by which a profile signs in without keys. Only AWS's own tools can follow them.
const SIGN_IN_ENTRIES: [&str; 6] = [
    "role_arn",
    "sso_session",
    "sso_start_url",
    "credential_process",
    "web_identity_token_file",
    "login_session",
];

pub(super) fn builder(settings: &Settings) -> AmazonS3Builder {
    let configure = |builder: AmazonS3Builder, (&key, value)| builder.with_config(key, value);
    settings.iter().fold(AmazonS3Builder::new(), configure)
}

/// From the environment and, for what that leaves open, from the profile.
pub fn settings() -> Result<Settings> {
    let variables = std::env::vars_os()
        .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()))
        .filter(|(name, value)| name.starts_with("AWS_") && !value.is_empty())
        .collect();
    resolve(
        &variables,
        std::env::home_dir().unwrap_or_default().join(".aws"),
    )
}

pub(super) fn resolve(variables: &Variables, folder: PathBuf) -> Result<Settings> {
    let mut settings: Settings = variables
        .iter()
        .filter_map(|(name, value)| Some((name.to_lowercase().parse().ok()?, value.clone())))
        .collect();
    let read = |variable: &str, file: &str| {
        let path = variables
            .get(variable)
            .map_or(folder.join(file), PathBuf::from);
        std::fs::read_to_string(path).unwrap_or_default()
    };
    let config = read("AWS_CONFIG_FILE", "config");
    let credentials = read("AWS_SHARED_CREDENTIALS_FILE", "credentials");
    let name = variables
        .get("AWS_PROFILE")
        .map_or("default", String::as_str);
    let mut profile = parse_profile(&config, name);
    profile.extend(parse_profile(&credentials, name));

    if !overrides_profile(&settings) {
        take_keys(
            &profile,
            name,
            variables.contains_key("AWS_PROFILE"),
            &mut settings,
        )?;
    }
    if needs_instance_role(&settings) && is_true(variables.get("AWS_EC2_METADATA_DISABLED")) {
        return Err(Error::Usage(
            "no AWS credentials: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE"
                .to_owned(),
        ));
    }

    let mut choose = |[first, second]: [Key; 2], entry: &str| {
        let from_variables = settings.remove(&first).or(settings.remove(&second));
        from_variables.or(profile.get(entry).map(|&value| value.to_owned()))
    };
    let region = choose([Key::Region, Key::DefaultRegion], "region");
    let endpoint = choose([Key::S3Endpoint, Key::Endpoint], "endpoint_url");
    settings.insert(Key::Region, region.unwrap_or("us-east-1".to_owned()));
    if let Some(endpoint) = endpoint {
        set_endpoint(&endpoint, &mut settings)?;
    }
    Ok(settings)
}

fn is_true(value: Option<&String>) -> bool {
    value.is_some_and(|value| value.eq_ignore_ascii_case("true"))
}

/// Whether the variables say how to sign, in a way that comes before any profile.
fn overrides_profile(settings: &Settings) -> bool {
    let has = |key| settings.contains_key(&key);
    has(Key::AccessKeyId)
        || has(Key::WebIdentityTokenFile) && has(Key::RoleArn)
        || is_true(settings.get(&Key::SkipSignature))
}

/// Whether the client would fall back on asking the instance's metadata service.
fn needs_instance_role(settings: &Settings) -> bool {
    let has = |key| settings.contains_key(&key);
    let has_container_role = has(Key::ContainerCredentialsRelativeUri)
        || has(Key::ContainerCredentialsFullUri) && has(Key::ContainerAuthorizationTokenFile);
    !overrides_profile(settings) && !has_container_role
}

/// Copies the profile's keys. Refuses a profile that means another identity than the client would
/// sign as: that of its keys or, without any, of the machine's role.
fn take_keys(
    profile: &AwsProfile,
    name: &str,
    is_chosen: bool,
    settings: &mut Settings,
) -> Result<()> {
    let has = |entry: &str| profile.contains_key(entry);
    // Keys beside a role serve to assume it, unless a tool has put that role's session there.
    if has("aws_access_key_id") && (!has("role_arn") || has("aws_session_token")) {
        for (entry, key) in KEY_ENTRIES {
            match profile.get(entry) {
                Some(&value) => settings.insert(key, value.to_owned()),
                None => settings.remove(&key),
            };
        }
        return Ok(());
    }
    let problem = match SIGN_IN_ENTRIES.into_iter().find(|entry| has(entry)) {
        Some(entry) => format!("signs in by `{entry}`, and so has no keys for wavelake"),
        None if is_chosen => "has no keys".to_owned(),
        None => return Ok(()),
    };
    Err(Error::Usage(format!(
        "the AWS profile `{name}` {problem}. For a profile that signs in another way, first run \
         eval \"$(aws configure export-credentials --format env)\""
    )))
}

fn set_endpoint(endpoint: &str, settings: &mut Settings) -> Result<()> {
    // The client panics on what is no URL.
    let url = url::Url::parse(endpoint).ok();
    let url = url
        .filter(|url| matches!(url.scheme(), "http" | "https"))
        .ok_or_else(|| {
            Error::Usage("the S3 endpoint must be a URL such as https://host:9000".into())
        })?;
    let allow_http = settings.entry(Key::Client(ClientConfigKey::AllowHttp));
    allow_http.or_insert((url.scheme() == "http").to_string());
    settings.insert(Key::Endpoint, url.as_str().trim_end_matches('/').to_owned());
    Ok(())
}

/// The entries under `[name]` and `[profile name]`. Later ones win.
fn parse_profile<'a>(text: &'a str, name: &str) -> AwsProfile<'a> {
    let (mut entries, mut is_inside) = (AwsProfile::new(), false);
    for line in text.trim_start_matches('\u{feff}').lines().map(str::trim) {
        if let Some((section, _)) = line.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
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
    fn a_default_profile_that_signs_in_another_way_is_refused_unless_it_is_not_needed() {
        let folder = tempfile::tempdir().unwrap();
        let resolved = |profile: &str, variable: Option<(&str, &str)>| {
            std::fs::write(
                folder.path().join("config"),
                format!("[default]\n{profile}"),
            )
            .unwrap();
            let variable = variable.map(|(name, value)| (name.to_owned(), value.to_owned()));
            resolve(&Variables::from_iter(variable), folder.path().to_owned())
        };
        let role_with_keys = "role_arn = r\naws_access_key_id = K";
        for profile in ["sso_session = s", "credential_process = p", role_with_keys] {
            let refusal = resolved(profile, None).unwrap_err().to_string();
            assert!(refusal.contains("`default` signs in by"), "{refusal}");
            assert!(resolved(profile, Some(("AWS_ACCESS_KEY_ID", "E"))).is_ok());
            assert!(resolved(profile, Some(("AWS_SKIP_SIGNATURE", "true"))).is_ok());
        }
        let session = resolved(&format!("{role_with_keys}\naws_session_token = T"), None);
        assert_eq!(session.unwrap()[&Key::AccessKeyId], "K");
        assert!(
            !resolved("region = r", None)
                .unwrap()
                .contains_key(&Key::AccessKeyId)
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
