//! A queue between threads that never makes the giver wait.

use std::collections::VecDeque;
use std::mem;
use std::sync::{Condvar, Mutex, MutexGuard};
use std::time::Duration;

const UNPOISONED: &str = "nothing panics under this lock";

/// When it is full, its oldest items make room.
#[derive(Debug)]
pub(super) struct Queue<T> {
    state: Mutex<State<T>>,
    changed: Condvar,
    capacity: usize,
    weigh: fn(&T) -> usize,
}

#[derive(Debug)]
struct State<T> {
    items: VecDeque<T>,
    weight: usize,
    is_open: bool,
}

impl<T> Queue<T> {
    pub(super) fn new(capacity: usize, weigh: fn(&T) -> usize) -> Self {
        let state = Mutex::new(State { items: VecDeque::new(), weight: 0, is_open: true });
        Self { state, changed: Condvar::new(), capacity, weigh }
    }

    /// Adds all these, whatever they weigh, and gives back the older items that had to go.
    pub(super) fn put(&self, items: impl IntoIterator<Item = T>) -> Vec<T> {
        let mut state = self.lock();
        let older = state.items.len();
        for item in items {
            state.weight += (self.weigh)(&item);
            state.items.push_back(item);
        }
        let mut pushed_out = Vec::new();
        while state.weight > self.capacity
            && pushed_out.len() < older
            && let Some(oldest) = state.items.pop_front()
        {
            state.weight -= (self.weigh)(&oldest);
            pushed_out.push(oldest);
        }
        if older == 0 {
            self.changed.notify_all();
        }
        pushed_out
    }

    /// Waits for items. `None` means that it is closed and empty.
    pub(super) fn take_all(&self) -> Option<Vec<T>> {
        let is_idle = |state: &mut State<T>| state.is_open && state.items.is_empty();
        let mut state = self.changed.wait_while(self.lock(), is_idle).expect(UNPOISONED);
        state.weight = 0;
        (!state.items.is_empty()).then(|| mem::take(&mut state.items).into())
    }

    /// Waits for so long, or until it is closed.
    pub(super) fn stays_open_for(&self, wait: Duration) -> bool {
        let waited = self.changed.wait_timeout_while(self.lock(), wait, |state| state.is_open);
        waited.expect(UNPOISONED).0.is_open
    }

    pub(super) fn close(&self) {
        self.lock().is_open = false;
        self.changed.notify_all();
    }

    fn lock(&self) -> MutexGuard<'_, State<T>> {
        self.state.lock().expect(UNPOISONED)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_oldest_make_room_and_the_rest_outlive_closing() {
        let queue = Queue::new(5, |weight| *weight);
        assert_eq!(queue.put([1, 2]), [0; 0]);
        assert_eq!(queue.put([3]), [1]);
        assert_eq!(queue.put([4, 5]), [2, 3]);
        queue.close();
        assert_eq!(queue.take_all(), Some(vec![4, 5]));
        assert_eq!(queue.take_all(), None);
    }
}
