//! A failed request in one line that holds no credential. S3 repeats the key id and the session
//! token in the body of a refusal, and a request's URL can carry a signature, so both are left out.

use std::error::Error;
use std::io;

pub fn explain(error: &object_store::Error) -> io::Error {
    let causes = std::iter::successors(Some(error as &dyn Error), |&cause| cause.source());
    let root = causes.last().map(ToString::to_string).unwrap_or_default();
    let mut text = summary(&root);
    for (name, value) in std::env::vars_os() {
        let (name, value) = (name.to_string_lossy(), value.to_string_lossy());
        let is_cloud = ["AWS_", "AZURE_", "GOOGLE_"]
            .iter()
            .any(|start| name.starts_with(start));
        if is_cloud
            && value.len() >= 8
            && ["KEY", "SECRET", "TOKEN"]
                .iter()
                .any(|word| name.contains(word))
        {
            text = text.replace(&*value, &format!("${name}"));
        }
    }
    let is_denied = matches!(error, object_store::Error::PermissionDenied { .. })
        || text.contains("403 Forbidden");
    io::Error::new(
        if is_denied {
            io::ErrorKind::PermissionDenied
        } else {
            io::ErrorKind::Other
        },
        text,
    )
}

/// The start of an error's text, and the code and message of any XML body in it.
fn summary(cause: &str) -> String {
    let element = |name: &str| {
        Some(
            cause
                .split_once(&format!("<{name}>"))?
                .1
                .split_once(['<', '\n'])?
                .0,
        )
    };
    let head = cause
        .split(['<', '{', '?', '\n'])
        .next()
        .unwrap_or_default()
        .trim_end_matches([' ', ':']);
    let head = head.replace(
        "Server returned non-2xx status code:",
        "the server answered",
    );
    [Some(head.as_str()), element("Code"), element("Message")]
        .into_iter()
        .flatten()
        .collect::<Vec<_>>()
        .join(": ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn of_a_body_only_code_and_message_remain() {
        let cause = "Server returned non-2xx status code: 403 Forbidden: \
                     <?xml?>\n<Error><Code>Denied</Code>\
                     <Message>No.</Message><AWSAccessKeyId>hush</AWSAccessKeyId></Error>";
        assert_eq!(
            summary(cause),
            "the server answered 403 Forbidden: Denied: No."
        );
        assert_eq!(
            summary("no answer from https://host/key?sig=hush"),
            "no answer from https://host/key"
        );
    }
}
