//! Sets of nodes as runs of neighbours.

use std::ops::Range;

use smallvec::{SmallVec, smallvec};

/// Neighbouring nodes.
pub(super) type Run = Range<u32>;

const WORD: u32 = u64::BITS;

#[inline]
pub(super) fn size(runs: &[Run]) -> u32 {
    runs.iter().map(length).sum()
}

#[inline]
fn length(run: &Run) -> u32 {
    run.end - run.start
}

/// The runs that `nodes`, which rise, fall into.
pub(super) fn runs_of(nodes: impl IntoIterator<Item = u32>) -> Vec<Run> {
    let mut runs: Vec<Run> = Vec::new();
    for node in nodes {
        match runs.last_mut() {
            Some(last) if last.end == node => last.end += 1,
            _ => runs.push(node..node + 1),
        }
    }
    runs
}

/// Sorts runs that share no node of a cluster of so many `nodes`, and joins those that touch.
pub(super) fn join(runs: &mut Vec<Run>, nodes: usize) {
    if runs.is_sorted_by(|one, next| one.end < next.start) {
        return;
    }
    let words = nodes / WORD as usize + 1;
    if runs.len() * runs.len() < 2 * words {
        runs.sort_unstable_by_key(|run| run.start);
        return runs.dedup_by(|next, last| {
            let adjoins = last.end == next.start;
            last.end = if adjoins { next.end } else { last.end };
            adjoins
        });
    }
    // Where two runs touch, their edges cancel out.
    let mut edges: SmallVec<[u64; 128]> = smallvec![0; words];
    let edges = &mut edges[..];
    for Run { start, end } in runs.drain(..) {
        edges[(start / WORD) as usize] ^= 1 << (start % WORD);
        edges[(end / WORD) as usize] ^= 1 << (end % WORD);
    }
    let mut open = None;
    for (first, mut word) in (0..).map(|index| index * WORD).zip(edges.iter().copied()) {
        while word != 0 {
            let edge = first + word.trailing_zeros();
            word &= word - 1;
            match open.take() {
                Some(start) => runs.push(start..edge),
                None => open = Some(edge),
            }
        }
    }
}

/// Cuts sorted runs down to `count` nodes: the start of the shortest run that is long enough, and
/// while none is, the longest. Of equal runs the first is taken.
pub(super) fn best_fit(runs: &mut Vec<Run>, count: u32) {
    if let [only] = &mut runs[..] {
        only.end = only.start + count;
        return;
    }
    // Those that are taken whole are all above one length, and some of that length.
    let (mut missing, mut shortest_whole, mut of_that_length, mut tightest) =
        (count, u32::MAX, 0, 0);
    for (length, mut alike) in lengths(runs) {
        if length < missing {
            let whole = alike.min((missing - 1) / length);
            of_that_length = whole + if length == shortest_whole { of_that_length } else { 0 };
            (shortest_whole, missing, alike) = (length, missing - whole * length, alike - whole);
        }
        if alike > 0 {
            tightest = length;
            break;
        }
    }
    if tightest > missing {
        let fitting = runs.iter().map(length).filter(|length| *length >= missing);
        tightest = fitting.fold(tightest, u32::min);
    }
    runs.retain_mut(|run| {
        if length(run) == shortest_whole && of_that_length > 0 {
            of_that_length -= 1;
        } else if length(run) == tightest {
            (run.end, tightest) = (run.start + missing, 0);
        } else {
            return length(run) > shortest_whole;
        }
        true
    });
}

/// Lengths from the longest down, each with a number of runs. Most are short, and need no sorting.
#[inline]
fn lengths(runs: &[Run]) -> impl Iterator<Item = (u32, u32)> + use<> {
    let (mut long, mut short, mut seen) = (SmallVec::<[u32; 16]>::new(), [0; 32], 0_u32);
    for length in runs.iter().map(length) {
        match short.get_mut(length as usize) {
            Some(count) => (*count, seen) = (*count + 1, seen | 1 << length),
            None => long.push(length),
        }
    }
    long.sort_unstable();
    std::iter::from_fn(move || {
        long.pop().map(|length| (length, 1)).or_else(|| {
            let length = seen.checked_ilog2()?;
            seen ^= 1 << length;
            Some((length, short[length as usize]))
        })
    })
}

#[cfg(test)]
mod tests {
    use std::cmp::Reverse;

    use rand::seq::{IndexedRandom, SliceRandom};
    use rand::{RngExt, SeedableRng};

    use super::*;

    /// The rule of [`best_fit`], a run at a time.
    fn plain_best_fit(mut runs: Vec<Run>, mut missing: u32) -> Vec<Run> {
        let mut kept = Vec::new();
        runs.sort_by_key(|run| Reverse(length(run)));
        while length(&runs[0]) < missing {
            missing -= length(&runs[0]);
            kept.push(runs.remove(0));
        }
        let last = runs.iter().filter(|run| length(run) >= missing).min_by_key(|run| length(run));
        kept.extend(last.map(|run| run.start..run.start + missing));
        kept.sort_by_key(|run| run.start);
        kept
    }

    #[test]
    fn joining_and_fitting_agree_with_their_plain_forms() {
        let mut random = rand_pcg::Pcg64Mcg::seed_from_u64(1);
        for _ in 0..2_000 {
            let (mut runs, mut end) = (Vec::new(), 0);
            for _ in 0..random.random_range(1..20) {
                let start = end + [0, 1, 1, 100].choose(&mut random).unwrap();
                end = start + [1, 1, 2, 3, 31, 32, 40, 64].choose(&mut random).unwrap();
                runs.push(start..end);
            }
            let joined = runs_of(runs.iter().cloned().flatten());
            runs.shuffle(&mut random);
            join(&mut runs, end as usize);
            assert_eq!(runs, joined);
            let count = random.random_range(1..=size(&runs));
            best_fit(&mut runs, count);
            assert_eq!(runs, plain_best_fit(joined, count));
        }
    }
}
