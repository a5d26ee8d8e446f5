//! One dump, as editors and spreadsheets save it.

use super::*;

const TABLES: [(&str, &str); 5] = [
    (
        "jobs",
        "JobID|JobName|User|Account|QOS|State|Submit|Start|ElapsedRaw|Timelimit|NodeList|AllocTRES|ConsumedEnergyRaw
1|a \"b\", c;d|ann|lab|low|COMPLETED|@86400|@86460|60|01:00:00|n[1,3]|cpu=16,node=2|1250000
2|e|ann|lab|low|CANCELLED by 7|@1123200|None|0|UNLIMITED|None assigned|cpu=8,node=1|",
    ),
    ("accounts", "User|Account|ParentName|Share\n|lab|root|1000000\nann|lab||1"),
    ("qos", "Name|Priority|GrpTRES|UsageFactor\nlow|3|cpu=32,node=4|0.25"),
    ("events", "NodeName|TimeStart|TimeEnd|State|Reason\nn2|@86400|@1123200|DRAIN|fan"),
    ("past", "Name|Nodes|Start|End\nclass|n[2,4]|@172800|@1123200"),
];

fn conf() -> String {
    format!("AccountingStorageEnforce=limits\n{CONF}")
}

/// All that a run gets from the dump in `folder`.
fn contents(folder: &Folder) -> String {
    let dump = folder.open();
    assert_eq!(dump.warnings(), [""; 0]);
    format!("{:?}", (dump.jobs().collect::<Vec<_>>(), dump.site()))
}

/// The dump with the text of each table changed.
fn saved(change: impl Fn(&str) -> Vec<u8>) -> Folder {
    let folder = Folder::with(&[&TABLES[..], &[("slurm.conf", &conf())]].concat());
    for path in TABLES.map(|(name, _)| folder.path(name)) {
        fs::write(&path, change(&fs::read_to_string(&path).unwrap())).unwrap();
    }
    folder
}

/// The dump with each cell changed, and with `separator` between them.
fn with_cells(separator: &str, change: impl Fn(&str) -> String) -> Folder {
    let row = |line: &str| line.split('|').map(&change).collect::<Vec<_>>().join(separator) + "\n";
    saved(|text| text.lines().map(row).collect::<String>().into())
}

fn with_dates(format: &str) -> Folder {
    with_cells("|", |cell| match cell.parse::<jiff::civil::DateTime>() {
        Ok(time) => time.strftime(format).to_string(),
        Err(_) => cell.into(),
    })
}

fn quoted(cell: &str) -> String {
    format!("\"{}\"", cell.replace('"', "\"\""))
}

#[track_caller]
fn assert_unchanged(folder: &Folder, how: &str) {
    assert_eq!(contents(folder), contents(&saved(|text| text.into())), "{how:?}");
}

#[test]
fn line_ends_and_encodings_change_nothing() {
    let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    for end in ["\r", "\r\n", " \t\n\n", "\n||\n"] {
        assert_unchanged(&saved(|text| text.replace('\n', end).into()), end);
    }
    let folder = saved(|text| utf16(&format!("\u{feff}{text}")));
    let conf = conf().to_lowercase().replace('\n', " \r\n\r\n");
    fs::write(folder.path("slurm.conf"), utf16(&format!("\u{feff}{conf}"))).unwrap();
    assert_unchanged(&folder, "UTF-16");
}

#[test]
fn what_is_not_utf_8_is_windows_1252() {
    let respelled =
        |text: &str| text.replace("ann", "josé").replace("1250000", "1\u{a0}250\u{a0}000");
    let windows = saved(|text| respelled(text).chars().map(|c| c as u8).collect());
    assert_eq!(contents(&windows), contents(&saved(|text| respelled(text).into())));
}

#[test]
fn separators_and_quotes_change_nothing() {
    for separator in [",", ";", "\t", "|"] {
        assert_unchanged(&with_cells(separator, quoted), separator);
    }
}

#[test]
fn titles_and_added_columns_change_nothing() {
    let title = "Report for March (draft), all users\n\n".repeat(20);
    assert_unchanged(&saved(|text| format!("{title}{text}").into()), "a title");
    let with_column = |text: &str| text.replace('\n', "|5\n").replacen("|5\n", "|Cost (€)\n", 1);
    assert_unchanged(&saved(|text| with_column(&format!("{text}\n")).into()), "a column");
}

#[test]
fn the_case_of_slurms_own_words_changes_nothing() {
    let is_slurms = |cell: &str| cell.starts_with(char::is_uppercase) || cell.starts_with("cpu=");
    for case in [str::to_lowercase, str::to_uppercase] {
        let change = |cell: &str| if is_slurms(cell) { case(cell) } else { cell.into() };
        assert_unchanged(&with_cells("|", change), &case("Case"));
    }
}

#[test]
fn the_spelling_of_dates_changes_nothing() {
    let formats =
        ["%d/%m/%Y %H:%M", "%-m/%-d/%Y %I:%M %p", "%d.%m.%Y %T", "%-d %b %Y %T", "%B %d, %Y %T"];
    for format in formats {
        assert_unchanged(&with_dates(format), format);
    }
}

#[test]
fn dates_that_never_tell_their_order_are_refused() {
    let jobs = "JobID|Submit|Elapsed|NNodes\n1|01/01/2024 10:00|5|1\n2|01/02/2024 10:00|5|1\n";
    let error = Folder::of(jobs, "").error();
    assert!(
        error.starts_with("jobs:3: Submit is") && error.contains("day or the month"),
        "{error}"
    );
}

#[test]
fn the_marks_in_numbers_change_nothing_or_are_named() {
    for [energy, share, factor] in [
        ["1.250.000", "1.000.000", "0,25"],
        ["1,250,000", "1,000,000", "0.25"],
        ["1\u{a0}250\u{a0}000", "1 000 000", "0,25"],
        ["1,25E+06", "1E+06", "2,5E-01"],
    ] {
        let respell = |cell: &str| match cell {
            "1250000" => energy.into(),
            "1000000" => share.into(),
            "0.25" => factor.into(),
            _ => quoted(cell),
        };
        assert_unchanged(&with_cells(";", respell), energy);
    }
    let error = Folder::of("JobID|Submit|Elapsed|NNodes\n1|@0|5|1.000", "").error();
    assert!(error.starts_with("jobs:2: NNodes is") && error.contains("thousands"), "{error}");
}

#[test]
fn a_number_in_doubt_ends_the_file() {
    let jobs =
        "JobID|Submit|Elapsed|NNodes|ConsumedEnergyRaw\n1|@0|5|1|1,200,000\n2|@0|5|1|360,000";
    assert!(Folder::of(jobs, "").error().starts_with("jobs:3: ConsumedEnergyRaw is"));
}

#[test]
fn names_may_have_punctuation_line_breaks_and_slurms_own_units() {
    for (old, new) in [
        ("ConsumedEnergyRaw", "Consumed energy raw (J)"),
        ("Timelimit", "Time_limit [hh:mm:ss]"),
        ("Timelimit", "\"Time\nlimit\""),
        ("JobID|JobName", "\"Job\nID\"|\"Job\nname\""),
        ("User|Account|Parent", "\"User\n\"|Account|Parent"),
        ("JobID", "Disks of 3.5\"\nJobID"),
    ] {
        assert_unchanged(&saved(|text| text.replace(old, new).into()), new);
    }
    for name in ["Nr.", "#", "Unnamed: 0", ""] {
        let numbered = |text: &str| format!("{name}|{}", text.trim_end().replace('\n', "\n7|"));
        assert_unchanged(&saved(|text| numbered(text).into()), name);
    }
    let in_hours = saved(|text| text.replace("Timelimit", "Timelimit (h)").into()).warnings();
    assert!(in_hours[0].starts_with("jobs: the column \"Timelimit (h)\" is left"), "{in_hours:?}");
}

#[test]
fn a_step_whose_id_has_lost_its_zero_is_still_a_step() {
    let jobs = "JobID|User|Submit|Start|Elapsed|NNodes|ConsumedEnergyRaw\n\
        1|ann|@0|@10|60|1|\n1.batch||@10|@10|60|1|5\n1.0||@12|@12|58|1|900\n";
    let [whole, cut] = [jobs, &jobs.replace("1.0|", "1|")].map(|it| contents(&Folder::of(it, "")));
    assert_eq!(cut, whole);
}

#[test]
fn elapsed_times_that_have_lost_their_seconds_are_refused() {
    let jobs = |second: &str| {
        let text = format!(
            "JobID|Submit|Start|End|Elapsed|NNodes\n1|@0|@0|@7200|2:00|1\n2|@0|@0|@600|{second}|1"
        );
        Folder::of(&text, "")
    };
    assert_eq!(jobs("0:10:00").open().jobs().count(), 2);
    let among_brief_jobs = jobs("0:10|1\n3|@0|@0|@30|0:30|1\n4|@0|@0|@30|0:30");
    assert_eq!(among_brief_jobs.open().jobs().count(), 4);
    assert!(jobs("0:10").error().starts_with("jobs: Elapsed is under a tenth"));
}
