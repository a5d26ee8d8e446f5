//! Which entries have been touched, from one inotify instance for all trees.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::mem::{self, MaybeUninit};
use std::os::fd::OwnedFd;
use std::sync::{Arc, Mutex};

use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};

use super::twin_of;
use crate::folder::{Folder, path_of};
use crate::index::{Index, Parent};
use crate::{FileId, lock};

const SMALLEST_DEFAULT_LIMIT: usize = 8192;

/// How many watches to use at most.
pub(super) fn fair_share() -> usize {
    let limit = std::fs::read_to_string("/proc/sys/fs/inotify/max_user_watches");
    let limit = limit.ok().and_then(|text| text.trim().parse().ok());
    limit.unwrap_or(SMALLEST_DEFAULT_LIMIT) / 4 * 3
}

/// A watched folder of a tree.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Spot {
    Layout(Parent),
    Twins,
}

impl Spot {
    fn events(self) -> WatchFlags {
        let itself = WatchFlags::DELETE_SELF | WatchFlags::MOVE_SELF;
        let entries = WatchFlags::CREATE | WatchFlags::DELETE | WatchFlags::MOVE;
        let reading = WatchFlags::ACCESS | WatchFlags::CLOSE_NOWRITE;
        match self {
            Self::Layout(Some(_)) => WatchFlags::MODIFY | entries,
            Self::Layout(None) => WatchFlags::MODIFY | entries | itself,
            Self::Twins => WatchFlags::MODIFY | reading | itself,
        }
    }
}

/// What has happened in a tree since it last asked.
#[derive(Debug, Default)]
pub(super) struct News {
    /// Each with the number of its last event.
    pub(super) touched: BTreeMap<FileId, u64>,
    /// Files whose twins were read and not closed, which only a program that keeps them open does.
    pub(super) held: BTreeSet<FileId>,
    /// Anything else may have been touched too.
    pub(super) has_gaps: bool,
}

#[derive(Debug)]
pub(super) struct Watcher {
    inotify: Option<OwnedFd>,
    most: usize,
    routes: Mutex<Routes>,
}

#[derive(Debug, Default)]
struct Routes {
    /// The inbox and the folder of each watch descriptor.
    watches: HashMap<i32, (usize, Spot)>,
    inboxes: Vec<(Arc<Index>, News)>,
    events: u64,
}

impl Watcher {
    pub(super) fn new(most: usize) -> Self {
        let inotify = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok();
        Self { inotify, most, routes: Mutex::default() }
    }

    /// Empties the kernel's queue into the inboxes.
    fn sort_events(&self, routes: &mut Routes) {
        let Some(inotify) = &self.inotify else { return };
        let mut buffer = [MaybeUninit::uninit(); 16 * 1024];
        let mut reader = inotify::Reader::new(inotify, &mut buffer);
        while let Ok(event) = reader.next() {
            if event.events().contains(ReadFlags::QUEUE_OVERFLOW) {
                routes.inboxes.iter_mut().for_each(|(_, news)| news.has_gaps = true);
            }
            let Some(&(inbox, spot)) = routes.watches.get(&event.wd()) else { continue };
            let (index, news) = &mut routes.inboxes[inbox];
            let Some(name) = event.file_name() else {
                // Only the node's own folders ask for this. Of the others, their parents tell.
                let gone = ReadFlags::DELETE_SELF | ReadFlags::MOVE_SELF;
                news.has_gaps |= event.events().intersects(gone);
                continue;
            };
            let id = name.to_str().ok().and_then(|name| match spot {
                Spot::Layout(folder) => index.child(folder, name),
                Spot::Twins => twin_of(name, index),
            });
            let Some(id) = id else { continue };
            if event.events().contains(ReadFlags::ACCESS) {
                news.held.insert(id);
            } else if event.events().contains(ReadFlags::CLOSE_NOWRITE) {
                news.held.remove(&id);
            } else if spot != Spot::Twins || index.is_setting(id) {
                routes.events += 1;
                news.touched.insert(id, routes.events);
            }
        }
    }

    fn add(&self, folder: &Folder, route: (usize, Spot)) -> Option<i32> {
        let path = path_of(folder);
        let mut routes = lock(&self.routes);
        if routes.watches.len() >= self.most {
            return None;
        }
        let descriptor = inotify::add_watch(self.inotify.as_ref()?, path, route.1.events()).ok()?;
        routes.watches.insert(descriptor, route);
        Some(descriptor)
    }

    fn remove(&self, descriptor: i32, route: (usize, Spot)) {
        let mut routes = lock(&self.routes);
        // A folder that was moved within the root serves another route by now.
        if let Some(inotify) = &self.inotify
            && routes.watches.get(&descriptor) == Some(&route)
        {
            routes.watches.remove(&descriptor);
            // The kernel has dropped the watch of a deleted folder by itself.
            let _ = inotify::remove_watch(inotify, descriptor);
        }
    }
}

/// The watches of one tree: on all of its folders, or on none once one was refused.
#[derive(Debug)]
pub(super) struct Watch {
    watcher: Arc<Watcher>,
    inbox: usize,
    descriptors: Option<HashMap<Spot, i32>>,
}

impl Watch {
    pub(super) fn new(watcher: &Arc<Watcher>, index: &Arc<Index>) -> Self {
        let inboxes = &mut lock(&watcher.routes).inboxes;
        inboxes.push((Arc::clone(index), News::default()));
        let descriptors = Some(HashMap::new());
        Self { watcher: Arc::clone(watcher), inbox: inboxes.len() - 1, descriptors }
    }

    pub(super) fn is_on(&self) -> bool {
        self.descriptors.is_some()
    }

    /// Watches a folder. Says if another one was watched in its place until now.
    pub(super) fn add(&mut self, spot: Spot, folder: &Folder) -> bool {
        let Some(descriptors) = &mut self.descriptors else { return false };
        let Some(new) = self.watcher.add(folder, (self.inbox, spot)) else {
            self.give_up();
            return false;
        };
        let old = descriptors.insert(spot, new).filter(|&old| old != new);
        old.inspect(|&old| self.watcher.remove(old, (self.inbox, spot))).is_some()
    }

    pub(super) fn news(&self) -> News {
        let mut routes = lock(&self.watcher.routes);
        self.watcher.sort_events(&mut routes);
        mem::take(&mut routes.inboxes[self.inbox].1)
    }

    /// To be called after a tree's own changes: those of a hundred nodes would overflow the queue.
    pub(super) fn make_room(&self) {
        self.watcher.sort_events(&mut lock(&self.watcher.routes));
    }

    fn give_up(&mut self) {
        for (spot, descriptor) in self.descriptors.take().into_iter().flatten() {
            self.watcher.remove(descriptor, (self.inbox, spot));
        }
        self.make_room();
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.give_up();
    }
}
