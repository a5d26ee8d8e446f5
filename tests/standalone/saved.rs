//! Every reader gives the same result however a file was saved. Slurm's dumps have their own tests.

use std::iter::once;

use super::*;

const TABLES: [(&str, &str); 8] = [
    (
        "jobs.csv",
        "job_id,job_submit_time,num_nodes,time_limit,actual_run_time,queue\n\
         1,2024-01-31 10:00:00,2,3600,1800.5,débug\n2,2024-01-31 10:05:00,4,600,580,batch\n",
    ),
    (
        "lassen.csv",
        "num_nodes,user_script,begin_time,end_time,job_submit_time,time_limit\n\
         2,a.sh,2024-01-31 10:05:00,2024-01-31 11:00:00,2024-01-31 10:00:00,7200\n",
    ),
    (
        "openb.csv",
        "name,cpu_milli,memory_mib,num_gpu,gpu_milli,creation_time,deletion_time,scheduled_time\n\
         share,3152,5600,1,470,5,100.5,20\n",
    ),
    ("openb-nodes.csv", "sn,cpu_milli,memory_mib,gpu,model\nnode-a,64000,262144,2,T4\n"),
    ("price.csv", "time,price (EUR/MWh)\n2024-01-31 10:00:00,80.5\n2024-01-31 11:00:00,120\n"),
    ("budget.csv", "seconds,budget (kW)\n0,9\n600,8.5\n"),
    ("predicted.csv", "job_id,predicted_power\n1,412.5\n2,230\n"),
    ("caps.csv", include_str!("../../docs/examples/caps.csv")),
];
const DOCUMENTS: [(&str, &str); 10] = [
    ("log.swf", LOG),
    ("pods.jsonl", PODS),
    ("small.yaml", SMALL),
    ("workload.json", include_str!("../../docs/examples/workload.json")),
    ("platform.xml", include_str!("../../docs/examples/platform.xml")),
    ("events.jsonl", "{\"type\":\"machine_unavailable\",\"resources\":\"1\",\"timestamp\":1}\n"),
    ("inventory.yaml", "nodes:\n  - node_name_prefix: é\n    replicas: 4\n    cpu_cores: 8\n"),
    ("classes.yaml", "classes:\n  - name: all\n    model:\n      baseIdleW: 55\n"),
    ("list.txt", "log.swf\n"),
    ("config.yaml", "infile_list: list.txt\nbackfill: conservative\ncluster: inventory.yaml\n"),
];
const OF_TABLES: [&str; 4] = [
    "run jobs.csv --nodes 4 --price price.csv --power-budget budget.csv --power-weight 1 \
     --predicted-power predicted.csv --no-report -o out",
    "run lassen.csv --nodes 2 --no-report -o out",
    "run openb.csv --cluster openb-nodes.csv --no-report -o out",
    "calibrate held-out caps.csv",
];
const OF_DOCUMENTS: [&str; 3] = [
    "SIM_NODE_CLASS_CONFIG=classes.yaml run --config config.yaml --no-report -o out",
    "run pods.jsonl --cluster small.yaml --no-report -o out",
    "run workload.json --cluster platform.xml --events events.jsonl --no-report -o out",
];

type Saving = (&'static str, fn(&str) -> Vec<u8>);

const OF_ANY_FILE: [Saving; 4] = [
    ("Windows", |text| format!("\u{feff}{}", text.replace('\n', "\r\n")).into()),
    ("old Mac, no last line end", |text| text.trim_end().replace('\n', "\r").into()),
    ("UTF-16", |text| once(0xfeff).chain(text.encode_utf16()).flat_map(u16::to_le_bytes).collect()),
    ("blanks", |text| format!("\n{}", text.replace('\n', " \t\n \n\n")).into()),
];
const OF_A_TABLE: [Saving; 6] = [
    ("semicolons and decimal commas", |text| {
        rewritten(text, ";", |cell| match cell.parse::<f64>() {
            Ok(_) => cell.replace('.', ","),
            Err(_) => cell.into(),
        })
    }),
    ("tabs", |text| rewritten(text, "\t", str::to_owned)),
    ("quotes", |text| {
        let quoted = rewritten(text, ",", |cell| format!("\"{}\"", cell.replace('"', "\"\"")));
        super::text(&quoted).replace('\n', " \n").into()
    }),
    ("capitals", |text| {
        let (header, rows) = text.split_once('\n').unwrap();
        format!("{}\n{rows}", header.to_uppercase()).into()
    }),
    ("a title, and empty rows", |text| {
        format!("Report,\nTime zone,UTC\nDate,2024-03-01\n,,\n{text},,,\n").into()
    }),
    ("American dates", |text| text.replace("2024-01-31", "1/31/2024").into()),
];

fn rewritten(table: &str, separator: &str, cell: fn(&str) -> String) -> Vec<u8> {
    let mut rows = csv::ReaderBuilder::new().has_headers(false).from_reader(table.as_bytes());
    let line = |row: csv::StringRecord| row.iter().map(cell).collect::<Vec<_>>().join(separator);
    rows.records().map(|row| line(row.unwrap()) + "\n").collect::<String>().into()
}

fn assert_same(desk: &Desk, files: &[(&str, &str)], lines: &[&str], savings: &[Saving]) {
    let results = |(way, save): Saving| -> Vec<_> {
        files.iter().for_each(|(name, text)| fs::write(desk.path(name), save(text)).unwrap());
        let result = |line: &&str| {
            let output = desk.kwatt(line);
            assert!(output.status.success(), "{way}: {line}: {}", text(&output.stderr));
            (text(&output.stdout), files_in(&desk.path("out")))
        };
        lines.iter().map(result).collect()
    };
    let plain = results(("plain", |text| text.into()));
    for &saving in savings {
        for ((found, expected), line) in results(saving).iter().zip(&plain).zip(lines) {
            assert_eq!(found, expected, "{}: {line}", saving.0);
        }
    }
}

#[test]
fn documents() {
    assert_same(&Desk::new(), &DOCUMENTS, &OF_DOCUMENTS, &OF_ANY_FILE);
}

#[test]
fn tables() {
    assert_same(&Desk::new(), &TABLES, &OF_TABLES, &[&OF_ANY_FILE[..], &OF_A_TABLE].concat());
}

#[test]
fn results_that_a_spreadsheet_has_saved_again() {
    let desk = Desk::new();
    desk.write("jobs.csv", &TABLES[0].1.replace("10:05:00", "10:05:00.5"));
    let first = Results::of(&desk.kwatt("run jobs.csv --nodes 4 -o first"), &desk.path("first"));
    assert!(desk.kwatt("run jobs.csv --nodes 4 -o second").status.success());
    let tables = ["first/jobs.csv", "first/nodes.csv", "first/timeseries.csv"]
        .map(|path| (path, first.files[path.trim_start_matches("first/")].as_str()));
    let lines = ["compare first second -o out", "explain first 2"];
    assert_same(&desk, &tables, &lines, &[&OF_ANY_FILE[..], &OF_A_TABLE].concat());
}

#[test]
fn what_is_in_doubt_is_named() {
    let desk = Desk::new();
    let jobs = |rows| format!("job_submit_time,num_nodes,time_limit\n{rows}");
    let cases = [
        ("f --nodes 1", jobs("01/02/2024,1,5"), "whether the day or the month comes first"),
        ("f --nodes 1", jobs("1/31/24 10:00,1,5"), "a year of four digits"),
        ("f --nodes 1", jobs("0,1,\"3,600\""), "thousands or decimals"),
        ("f --nodes 1", jobs("45322,1,5\n45322.41672,1,5"), "a spreadsheet's count of days"),
        ("log.swf --carbon f", "date,co2\n45322,1\n45322.04167,2".into(), "count of days"),
        ("log.swf --cluster f", format!("{}Total,64000,262144,2,", TABLES[3].1), "row of totals"),
        ("log.swf --cluster f", "nodes:\n- cpu_cores: 8\n\u{a0} replicas: 4".into(), "no-break"),
        ("log.swf --cluster f", SMALL.replace("count: 4", "count:\u{a0}4"), "no-break space"),
        ("log.swf --cluster f", SMALL.replace("count: 4", "Count: 4"), "pools[0].Count is an unkn"),
    ];
    for (line, content, cause) in cases {
        let output = desk.write("f", &content).kwatt(&format!("run {line} --out out"));
        assert_eq!(output.status.code(), Some(1), "{content}");
        assert_says(&text(&output.stderr), &["f:", cause]);
    }
    let misspelt = desk.write("f", "nodes: [{replica: 4}]").run("log.swf --cluster f");
    assert_says(&misspelt.stderr, &["f:1: nodes[0].replica is an unknown key"]);
}
