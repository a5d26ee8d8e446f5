//! Files that are made here. The end-to-end tests read those that pandas writes.

use std::fs;

use ::parquet::basic::Compression;
use ::parquet::data_type::{ByteArrayType, DoubleType};
use ::parquet::file::properties::WriterProperties;
use ::parquet::file::writer::SerializedFileWriter;
use ::parquet::schema::parser::parse_message_type;
use kwatt_model::slurm::Submission;
use kwatt_model::{Demand, Time};
use tempfile::TempDir;

use super::*;
use crate::text::tests::gzip;

const CSV: &str = "job_id,predicted_power\n7,250.5\n35_4,300\n9,\n";
/// `{7: 250.5, "35_4": 300, 9: None}` in protocol 4.
const PICKLE: &[u8] =
    b"\x80\x04\x95\x1d\0\0\0\0\0\0\0}\x94(K\x07G@oP\0\0\0\0\0\x8c\x0435_4\x94M,\x01K\tNu.";

fn parquet(compression: Compression) -> Vec<u8> {
    let schema = "message m { required binary job_id (STRING); optional double watts; }";
    let schema = Arc::new(parse_message_type(schema).unwrap());
    let properties = Arc::new(WriterProperties::builder().set_compression(compression).build());
    let mut file = SerializedFileWriter::new(Vec::new(), schema, properties).unwrap();
    let mut group = file.next_row_group().unwrap();
    let mut ids = group.next_column().unwrap().unwrap();
    ids.typed::<ByteArrayType>()
        .write_batch(&["7", "35_4", "9"].map(Into::into), None, None)
        .unwrap();
    ids.close().unwrap();
    let mut watts = group.next_column().unwrap().unwrap();
    watts.typed::<DoubleType>().write_batch(&[250.5, 300.0], Some(&[1, 1, 0]), None).unwrap();
    watts.close().unwrap();
    group.close().unwrap();
    file.into_inner().unwrap()
}

fn with_file<T>(content: impl AsRef<[u8]>, read: impl FnOnce(&Path) -> T) -> T {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("file");
    fs::write(&path, content).unwrap();
    read(&path)
}

/// The watts of each id, in order, or the message.
fn watts(content: impl AsRef<[u8]>) -> Result<String, String> {
    let table = with_file(content, |path| ById::read(path, Quantity::Power));
    let numbers = table.map_err(|error| error.to_string())?.numbers;
    let mut pairs: Vec<_> = numbers.iter().map(|(id, watts)| format!("{id}={watts}")).collect();
    pairs.sort();
    Ok(pairs.join(" "))
}

#[test]
fn every_format_gives_the_same_numbers() {
    let files = [
        CSV.into(),
        gzip(CSV.as_bytes()),
        "Predictions, May\nPower (W);Job ID;duration\n250,5;7.0;1\n300;35_4;1\n300;35_4;1\n".into(),
        ",job,guess\n0,7,250.5\n1,35_4,300\n".into(),
        ",0\n7,250.5\n35_4,300\n".into(),
        PICKLE.into(),
        gzip(PICKLE),
        parquet(Compression::UNCOMPRESSED),
        parquet(Compression::SNAPPY),
        parquet(Compression::GZIP(Default::default())),
    ];
    for (index, file) in files.iter().enumerate() {
        assert_eq!(watts(file).as_deref(), Ok("35_4=300 7=250.5"), "file {index}");
    }
}

#[test]
fn jobs_get_their_own_prediction_or_that_of_their_array() {
    let text = "jid,power,runtime\n7,100,60\n35,200,\n35_4,300,\n";
    let mut predictions =
        with_file(text, |path| Predictions::read(Some(path), Some(path))).unwrap();
    let mut predicted = |id: &str, number: Option<(u64, u32)>| {
        let mut job = Job::batch(id.into(), Time::ZERO, Demand::Nodes(1), Span::ZERO, None);
        job.submission = number.map(|(job, task)| {
            let number = JobNumber { job, task: Some(task) };
            Box::new(Submission { number, ..Submission::default() })
        });
        predictions.apply(&mut job);
        let Prediction { power, run_time } = job.submission?.prediction?;
        Some((power?.0, run_time.map(Span::as_secs)))
    };
    assert_eq!(predicted("7", None), Some((100.0, Some(60.0))));
    assert_eq!(predicted("35_4", Some((35, 4))), Some((300.0, None)));
    assert_eq!(predicted("35_5", Some((35, 5))), Some((200.0, None)));
    assert_eq!(predicted("8", None), None);
    assert_eq!(predictions.missing(), Missing { power: 1, run_time: 3 });
}

#[test]
fn a_unit_after_a_name_is_honoured_or_refused() {
    assert_eq!(watts("job_id,power_w\n1,5\n").unwrap(), watts("job_id,power\n1,5\n").unwrap());
    assert!(watts("job_id,power_kw\n1,5\n").unwrap_err().contains("the unit of \"power_kw\""));
    assert!(watts("job_id,runtime_min\n1,5\n").unwrap_err().contains("clearly the prediction"));
}

#[test]
fn bad_files_are_explained() {
    let cases: [(&[u8], &str); 14] = [
        (b"", "is not a file of predictions"),
        (b"7,250\n8,300\n", "is not a file of predictions"),
        (b"job_id,power\n", "has no predictions"),
        (b"job_id,a,b\n", r#":1: none of the columns "job_id, a, b" is clearly the prediction"#),
        (b"job_id,predicted_runtime\n7,1\n", "is clearly the prediction"),
        (b"job_id,power (kW)\n7,1\n", "the unit of"),
        (b"job_id,power\n7,NaN\n", r#":2: power is "NaN", expected watts"#),
        (b"job_id,power\n7,-1\n", r#":2: job "7" has "-1", expected watts"#),
        (b"job_id,power\n7,1\n7,2\n", r#":3: job "7" has both 1 and 2"#),
        (b"job_id,power\n,1\n", r#":2: a job id is """#),
        (b"\x80\x02}K\x07G\x7f\xf8\0\0\0\0\0\0s.", r#"job "7" has "NaN""#),
        (b"\x80\x02}X\xff\xff\xff\xff", "the pickle is cut short"),
        (b"\x80\x02cdecimal\nDecimal\nK\x01\x85R.", "pd.read_pickle(p)"),
        (b"(dp0\nI7\nI1\ns.", "protocol 2 to 5"),
    ];
    for (content, words) in cases {
        let message = watts(content).unwrap_err();
        assert!(message.contains(words), "{message}\nlacks: {words}");
    }
}

#[test]
fn a_cut_file_is_refused_and_no_damaged_byte_makes_a_panic() {
    fn check(whole: &[u8], is_read: impl Fn(&[u8], &mut ById) -> bool) {
        let empty = || ById { quantity: Quantity::Power, numbers: HashMap::default(), rows: 0 };
        assert!(is_read(whole, &mut empty()));
        for place in 0..whole.len() {
            assert!(!is_read(&whole[..place], &mut empty()), "cut at {place}");
            for byte in [0, 0x7f, 0xff, whole[place] ^ 1, whole[place] ^ 0x10] {
                let mut damaged = whole.to_vec();
                damaged[place] = byte;
                is_read(&damaged, &mut empty());
            }
        }
    }
    check(PICKLE, |bytes, table| pickle::read(bytes, table).is_ok());
    for file in [Compression::UNCOMPRESSED, Compression::SNAPPY].map(parquet) {
        check(&file, |bytes, table| super::parquet::read_rows(bytes.into(), table).is_ok());
    }
}
