//! Work on every node, shared among threads.

use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{panic, thread};

/// Gives `work` of each item, in their order. The calling thread is one of the `workers`.
pub(crate) fn map<T: Sync, R: Send>(
    workers: NonZeroUsize,
    items: &[T],
    work: impl Fn(&T) -> R + Sync,
) -> Vec<R> {
    // Nodes differ much in their number of files, so each thread takes one at a time.
    let next = AtomicUsize::new(0);
    let take_turns = || {
        let turns = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        turns.map_while(|index| Some((index, work(items.get(index)?)))).collect::<Vec<_>>()
    };
    let mut done = thread::scope(|scope| {
        let helpers: Vec<_> =
            (1..workers.get().min(items.len())).map(|_| scope.spawn(take_turns)).collect();
        let mut done = take_turns();
        for helper in helpers {
            done.extend(helper.join().unwrap_or_else(|cause| panic::resume_unwind(cause)));
        }
        done
    });
    done.sort_unstable_by_key(|(index, _)| *index);
    done.into_iter().map(|(_, result)| result).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_keep_their_order_with_any_number_of_threads() {
        let items: Vec<u32> = (0..100).collect();
        for workers in [1, 3, 500].into_iter().filter_map(NonZeroUsize::new) {
            assert_eq!(map(workers, &items, |item| *item), items);
        }
    }
}
