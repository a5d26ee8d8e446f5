//! The yardstick of `hack/bench_emulate.py`: a bare loop that replaces files, and does nothing else.
//!
//! `replace_files THREADS` reads paths from its input, one to a line. At each empty line it replaces
//! those files, each by way of a draft beside it, and prints how many seconds that took.

use std::io::{self, BufRead};
use std::num::NonZeroUsize;
use std::time::Instant;
use std::{env, fs, thread};

struct Replacement {
    path: String,
    draft: String,
    text: Vec<u8>,
}

fn main() -> io::Result<()> {
    let threads = env::args().nth(1).and_then(|count| count.parse::<NonZeroUsize>().ok());
    let threads = threads.ok_or_else(|| io::Error::other("usage: replace_files THREADS"))?;
    let mut round = Vec::new();
    for path in io::stdin().lock().lines() {
        let path = path?;
        if path.is_empty() {
            let began = Instant::now();
            replace_all(&round, threads)?;
            println!("{}", began.elapsed().as_secs_f64());
            round.clear();
        } else {
            round.push(Replacement { draft: format!("{path}.new"), text: fs::read(&path)?, path });
        }
    }
    Ok(())
}

fn replace_all(files: &[Replacement], threads: NonZeroUsize) -> io::Result<()> {
    let replace = |file: &Replacement| {
        fs::write(&file.draft, &file.text)?;
        fs::rename(&file.draft, &file.path)
    };
    thread::scope(|scope| {
        let shares = files.chunks(files.len().div_ceil(threads.get()).max(1));
        let workers: Vec<_> =
            shares.map(|share| scope.spawn(move || share.iter().try_for_each(replace))).collect();
        workers.into_iter().try_for_each(|worker| worker.join().expect("a worker does not panic"))
    })
}
