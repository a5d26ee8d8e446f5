use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;

const TIME: &str = "2024-01-01T00:00:00";

/// The fields of each row, and the warnings.
fn read(text: &str) -> Result<(Vec<Vec<String>>, Vec<String>), InputError> {
    let header = Header::parse(&text.lines().collect::<Vec<_>>(), 1).unwrap();
    let table = Table::new(Source::from_text("f", text), header);
    let (mut rows, mut notes) = (Vec::new(), Notes::default());
    table.read(&mut notes, |row, _| {
        rows.push((0..row.fields.len()).map(|at| row.text(Column(Some(at))).into()).collect());
        Ok(())
    })?;
    Ok((rows, notes.into_warnings()))
}

fn rows(text: &str) -> Vec<Vec<String>> {
    let (rows, warnings) = read(text).unwrap();
    assert_eq!(warnings, [""; 0]);
    rows
}

fn print(columns: &[&str], rows: &[Vec<String>], closing: &str) -> String {
    let lines = [columns.join("|")].into_iter().chain(rows.iter().map(|row| row.join("|")));
    lines.map(|line| format!("{line}{closing}\n")).collect()
}

fn row(columns: &[&str], id: usize, name: &str, command: &str) -> Vec<String> {
    let value = |column| match column {
        "JobID" => id.to_string(),
        "JobName" => name.into(),
        "SubmitLine" => format!("sbatch -J {name} --wrap={command}"),
        "Submit" | "End" => TIME.into(),
        "State" => "CANCELLED by 7".into(),
        "Elapsed" => "00:01:00".into(),
        _ => "4".into(),
    };
    columns.iter().copied().map(value).collect()
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn free_text_is_found_in_any_column(
        columns in Just(vec!["JobID", "JobName", "State", "Submit", "End", "Elapsed", "NNodes"]).prop_shuffle(),
        names in prop::collection::vec("([a-z][a-z |]{0,4}\n{0,2}){0,3}[a-z]", 1..5),
        closing in "\\|?",
    ) {
        let rows_in: Vec<_> = names.iter().enumerate().map(|(id, name)| row(&columns, id, name, "")).collect();
        prop_assert_eq!(rows(&print(&columns, &rows_in, &closing)), rows_in);
    }

    #[test]
    fn every_delimiter_is_found(bytes in prop::collection::vec(prop::sample::select(b"|}{\xfc\0".to_vec()), 0..40)) {
        let mut places = Vec::new();
        split::each_place(b'|', &bytes, |at| places.push(at));
        prop_assert_eq!(places, Vec::from_iter(memchr::memchr_iter(b'|', &bytes)));
    }

    #[test]
    fn a_name_and_a_command_are_told_apart(
        columns in Just(vec!["JobID", "JobName", "SubmitLine", "State", "Submit", "Elapsed"]).prop_shuffle(),
        texts in prop::collection::vec(("[a-m]{2}(\\|[a-m]{2}){0,2}", "([n-z][n-z |]{0,4}\n{0,2}){0,3}[n-z]"), 1..5),
        closing in "\\|?",
    ) {
        let rows_in = texts.iter().enumerate().map(|(id, (name, command))| row(&columns, id, name, command));
        let rows_in: Vec<_> = rows_in.collect();
        prop_assert_eq!(rows(&print(&columns, &rows_in, &closing)), rows_in);
    }
}

#[test]
fn other_layouts_give_the_same_fields() {
    let tres = "cpu=2,node=2";
    let expected = [["9_[1,3]", "a, b", TIME, "n[1,3],g1", "cpu", tres, tres]];
    let header = ["JobID", "JobName", "Submit", "NodeList", "Partition", "ReqTRES", "AllocTRES"];
    for delimiter in [",", ";", "\t", "^|^", " | "] {
        let text = format!("{}\n{}\n", header.join(delimiter), expected[0].join(delimiter));
        assert_eq!(rows(&text), expected, "{delimiter}");
    }
    let quoted = format!("{},\n\"{}\",\"\"\n", header.join(","), expected[0].join("\",\""));
    assert_eq!(rows(&quoted), expected);
    let fixed = "JobID   JobName  State \n------ -------- ------ \n7         a|b c FAILED \n";
    assert_eq!(rows(fixed), [["7", "a|b c", "FAILED"]]);
}

#[test]
fn a_damaged_row_is_named_and_takes_no_other_with_it() {
    for (header, good, damaged) in [
        ("JobID|JobName|Submit|Elapsed", "1|a|{T}|5", ["2|b|soon|5", "3|c", "x|d|{T}|5"]),
        ("JobName|JobID|Submit|Elapsed", "a|1|{T}|5", ["b|2|soon|5", "c|3|{T}", "d|x|{T}|5"]),
        (
            "JobID|Submit|SubmitLine|JobName",
            "1|{T}|srun|a",
            ["2|soon|srun|b", "3|2024-0", "x|{T}|srun|d"],
        ),
        ("JobID|Submit|Elapsed|JobName", "1|{T}|5|a", ["2|soon|5|b", "3|2024-0", "x|{T}|5|d"]),
    ] {
        let [first, second, third] = damaged;
        let text = [header, good, first, second, good, header, "", third, good].join("\n");
        let (rows, warnings) = read(&text.replace("{T}", TIME)).unwrap();
        assert_eq!(rows, vec![good.replace("{T}", TIME).split('|').collect::<Vec<_>>(); 3]);
        let starts =
            ["f:3: Submit is \"soon\", expected a time", "f:4: the row has", "f:8: JobID is"];
        assert_eq!(warnings.len(), 3, "{warnings:?}");
        assert!(warnings.iter().zip(starts).all(|(w, start)| w.starts_with(start)), "{warnings:?}");
    }
}

#[test]
fn a_row_that_lacks_its_closing_delimiter_is_cut_short() {
    let (_, warnings) = read("JobID|Elapsed|\n1|00:10:00|\n2|00:1").unwrap();
    assert!(warnings[0].starts_with("f:3: the row is cut short"), "{warnings:?}");
}

#[test]
fn a_file_of_unreadable_rows_is_an_error() {
    let text = format!("JobID|JobName|Submit|Elapsed\n{}", "1|a|yesterday|5\n".repeat(10_000));
    assert_eq!(read(&text).unwrap_err().line(), Some(2));
}
