//! Usage and fair share by account and user, under the names that `sshare -a -l` gives them.

use kwatt_model::names::counted;
use kwatt_model::slurm::{Share, ShareRow};

use crate::row::Row;
use crate::words::{columns, printable};

const HEADER: &str = "Account,User,Partition,RawShares,NormShares,RawUsage,NormUsage,\
    EffectvUsage,FairShare,LevelFS,Depth\n";
const MOST_PRINTED: usize = 30;

/// `shares.csv`, whole.
pub(crate) fn write(out: &mut Vec<u8>, rows: &[ShareRow]) {
    out.extend_from_slice(HEADER.as_bytes());
    let total = rows.iter().find(|row| row.depth == 0).map_or(0.0, |root| root.usage);
    for share in rows {
        let mut row = Row::new(out);
        row.text(&share.account).text(&share.user).text(&share.partition);
        for figure in figures(share, total) {
            row.word(&figure);
        }
        row.integer(share.depth.into()).end();
    }
}

/// The top of the tree, as `sshare -a` prints it: as many levels as make a short table. Empty if
/// there are no rows.
pub fn shares_table(rows: &[ShareRow]) -> String {
    let down_to = |depth: u32| rows.iter().filter(move |row| row.depth <= depth);
    let Some(deepest) = rows.iter().map(|row| row.depth).max() else { return String::new() };
    let depth = (1..=deepest).take_while(|depth| down_to(*depth).count() <= MOST_PRINTED).last();
    let shown: Vec<_> = down_to(depth.unwrap_or(1)).take(MOST_PRINTED).collect();

    let line = |row: &&ShareRow| {
        let [shares, normalized, usage, _, effective, fair_share, _] = figures(row, 0.0);
        let account = " ".repeat(row.depth as usize) + &printable(&row.account);
        let user = match row.partition.as_str() {
            "" => printable(&row.user),
            partition => printable(&format!("{} ({partition})", row.user)),
        };
        vec![account, user, shares, normalized, usage, effective, fair_share]
    };
    let header =
        ["Account", "User", "RawShares", "NormShares", "RawUsage", "EffectvUsage", "FairShare"];
    let table = columns(&header, 2, shown.iter().map(line));
    match rows.len() - shown.len() {
        0 => format!("{table}\n"),
        more => format!("{table}\nshares.csv has {}\n", counted(more as u64, "more row")),
    }
}

/// `RawShares` to `LevelFS`. The root has no siblings to be compared with.
fn figures(row: &ShareRow, total_usage: f64) -> [String; 7] {
    let fraction = |value: f64| format!("{value:.6}");
    let below_root = |text: String| if row.depth > 0 { text } else { String::new() };
    [
        below_root(match row.share {
            Share::Own(shares) => shares.to_string(),
            Share::Parent => "parent".into(),
        }),
        fraction(row.normalized_share),
        (row.usage as u64).to_string(),
        below_root(fraction(if total_usage > 0.0 { row.usage / total_usage } else { 0.0 })),
        fraction(row.effective_usage),
        row.fair_share.map(fraction).unwrap_or_default(),
        below_root(fraction(row.level)),
    ]
}
