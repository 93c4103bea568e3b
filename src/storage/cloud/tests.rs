//! The cloud storage, against a store in memory and against mock servers on loopback.

use std::io::{BufRead, BufReader, Read, Seek, Write};
use std::net::TcpListener;

use super::*;

#[test]
fn a_file_of_several_parts_comes_back_whole_or_only_its_end() {
    let storage = Cloud::new(Bucket::in_memory(), "a b");
    for length in [0, 5, bucket::PART_BYTES, 2 * bucket::PART_BYTES + 3] {
        let (mut file, mut content) = (storage.stage().unwrap(), vec![0; length as usize]);
        fastrand::Rng::with_seed(length).fill(&mut content);
        file.write_all(&content).unwrap();
        storage.publish(vec![("t/f".to_owned(), file)]).unwrap();
        let (mut copy, mut read) = (storage.open("t/f").unwrap().unwrap(), Vec::new());
        copy.rewind().unwrap();
        copy.read_to_end(&mut read).unwrap();
        assert!(read == content, "{length}");

        let end = storage.read_end("t/f", &|_| 9).unwrap().unwrap();
        assert_eq!(end.size, length);
        assert_eq!(end.bytes, content[content.len().saturating_sub(9)..]);
    }
    assert_eq!(storage.list("t").unwrap(), ["f"]);
    assert!(storage.open("t/g").unwrap().is_none());
    assert!(storage.read_end("t/g", &|_| 9).unwrap().is_none());
}

/// Answers every request with `body`, for the rest of the tests. Returns its URL.
fn mock_server(body: String) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().map(Result::unwrap) {
            let lines = BufReader::new(&stream).lines().map(Result::unwrap);
            lines.take_while(|line| !line.is_empty()).for_each(drop);
            let head = format!("Content-Length: {}\r\nConnection: close", body.len());
            write!(stream, "HTTP/1.1 200 OK\r\n{head}\r\n\r\n{body}").unwrap();
        }
    });
    url
}

/// A bucket at `endpoint`. Without credentials it is refused, so the instance is never asked.
fn bucket_at(endpoint: &str, variables: &[(&str, &str)], aws_folder: &std::path::Path) -> Bucket {
    let fixed = [
        ("AWS_ENDPOINT_URL", endpoint),
        ("AWS_EC2_METADATA_DISABLED", "true"),
    ];
    let variables = fixed.iter().chain(variables);
    let variables = variables.map(|&(name, value)| (name.to_owned(), value.to_owned()));
    let settings = aws::resolve(&variables.collect(), aws_folder.to_owned()).unwrap();
    Bucket::open_s3("s3://b", settings).unwrap()
}

#[test]
fn odd_keys_are_left_out_of_a_listing_and_named() {
    let object = |key| {
        let time = "<LastModified>2026-01-01T00:00:00Z</LastModified>";
        format!("<Contents><Key>{key}</Key><Size>1</Size>{time}</Contents>")
    };
    let folder = |key| format!("<CommonPrefixes><Prefix>{key}</Prefix></CommonPrefixes>");
    let keys = [
        "in//x",
        "in/a&#34;",
        "in//y",
        "in/../z",
        "in/t&#x9;b",
        "in/z",
    ];
    let entries = keys.map(object).concat() + &["in//", "in/d/"].map(folder).concat();
    let endpoint = mock_server(format!(
        "<ListBucketResult><Prefix>in/</Prefix>{entries}</ListBucketResult>"
    ));
    let dummy_keys = [
        ("AWS_ACCESS_KEY_ID", "dummy"),
        ("AWS_SECRET_ACCESS_KEY", "dummy"),
    ];
    let bucket = bucket_at(&endpoint, &dummy_keys, tempfile::tempdir().unwrap().path());

    let listed = bucket
        .list_tree("in")
        .unwrap()
        .into_iter()
        .map(|object| object.key);
    assert_eq!(Vec::from_iter(listed), ["in/a\"", "in/z"]);
    assert_eq!(bucket.list_folder("in").unwrap().1, ["in/d"]);
    let named = bucket
        .take_unreadable_keys()
        .into_iter()
        .map(|error| match error {
            Error::Input { path, .. } => path,
            other => panic!("{other}"),
        });
    assert_eq!(
        Vec::from_iter(named),
        ["s3://b/in/../", "s3://b/in//", "s3://b/in/t&#x9;b"]
    );
}

#[test]
fn another_client_gets_the_containers_credential_and_not_that_of_some_profile() {
    let credential = r#"{"AccessKeyId": "dummy-role", "SecretAccessKey": "dummy",
        "Token": "dummy", "Expiration": "2999-01-01T00:00:00Z"}"#;
    let endpoint = mock_server(credential.to_owned());
    let folder = tempfile::tempdir().unwrap();
    let other_profile = "[other]\naws_access_key_id = dummy-other\naws_secret_access_key = dummy";
    std::fs::write(folder.path().join("credentials"), other_profile).unwrap();
    let token = folder.path().join("token");
    std::fs::write(&token, "dummy").unwrap();
    let container = [
        ("AWS_CONTAINER_CREDENTIALS_FULL_URI", endpoint.as_str()),
        (
            "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE",
            token.to_str().unwrap(),
        ),
    ];
    let access = bucket_at(&endpoint, &container, folder.path())
        .s3_access
        .unwrap();
    assert_eq!(wait(access.credential()).unwrap().key_id, "dummy-role");
    assert!(access.settings.values().any(|value| *value == endpoint));
}
