//! The answers to the kernel's requests, which are those of sysfs.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use fuser::{
    BsdFileFlags, FileAttr, FileHandle, FileType, Filesystem, FopenFlags, Generation, INodeNo,
    LockOwner, OpenAccMode, OpenFlags, Owner, RenameFlags, ReplyAttr, ReplyCreate, ReplyData,
    ReplyDirectory, ReplyEmpty, ReplyEntry, ReplyOpen, ReplyWrite, Request, TimeOrNow, WriteFlags,
};
use rustix::process::{getegid, geteuid};

use super::Provider;
use super::catalog::{Catalog, Item};
use crate::folder::FOLDER_MODE;
use crate::sysfs::{PAGE, taken_part};
use crate::{Errno, Kind, lock};

/// Names and attributes change only through the kernel, so it may keep them for good.
const KEEP: Duration = Duration::from_secs(u32::MAX as u64);
const DENIED: fuser::Errno = fuser::Errno::EACCES;

pub(super) struct Server {
    catalog: Arc<Catalog>,
    provider: Arc<dyn Provider>,
    mounted_at: SystemTime,
    next_handle: AtomicU64,
    /// What each open file showed at its last read from the start.
    texts: Mutex<HashMap<FileHandle, Arc<String>>>,
    /// What `chmod` has set. That is how users are let at `energy_uj`.
    modes: Mutex<HashMap<Item, u32>>,
}

impl Server {
    pub(super) fn new(catalog: Arc<Catalog>, provider: Arc<dyn Provider>) -> Self {
        Self {
            catalog,
            provider,
            mounted_at: SystemTime::now(),
            next_handle: AtomicU64::new(1),
            texts: Mutex::default(),
            modes: Mutex::default(),
        }
    }

    fn attributes(&self, item: Item) -> FileAttr {
        let (kind, mode, size) = match self.catalog.kind(item) {
            Kind::Folder => (FileType::Directory, FOLDER_MODE, 0),
            Kind::Link(target) => (FileType::Symlink, 0o777, target.len()),
            Kind::File(file) => (FileType::RegularFile, file.mode, PAGE),
        };
        FileAttr {
            ino: item.into(),
            size: size as u64,
            blocks: 0,
            atime: self.mounted_at,
            mtime: self.mounted_at,
            ctime: self.mounted_at,
            crtime: self.mounted_at,
            kind,
            perm: lock(&self.modes).get(&item).map_or(mode, |mode| mode & 0o777) as u16,
            nlink: 1,
            uid: geteuid().as_raw(),
            gid: getegid().as_raw(),
            rdev: 0,
            blksize: PAGE as u32,
            flags: 0,
        }
    }

    fn text(&self, item: Item, handle: FileHandle, offset: u64) -> Result<Arc<String>, Errno> {
        if let Some(text) = lock(&self.texts).get(&handle).filter(|_| offset > 0) {
            return Ok(Arc::clone(text));
        }
        let mut text = String::new();
        match item {
            Item::Entry(node, file) => self.provider.read(node, file, &mut text)?,
            Item::Ledger(node) => text = self.provider.ledger(node).ok_or(Errno::NoData)?,
            Item::Top | Item::Lib | Item::Node(_) => return Err(Errno::Invalid),
        }
        let text = Arc::new(text);
        lock(&self.texts).insert(handle, Arc::clone(&text));
        Ok(text)
    }
}

impl From<Errno> for fuser::Errno {
    fn from(errno: Errno) -> Self {
        match errno {
            Errno::Access => Self::EACCES,
            Errno::Busy => Self::EBUSY,
            Errno::Invalid => Self::EINVAL,
            Errno::NoData => Self::ENODATA,
            Errno::NoDevice => Self::ENODEV,
            Errno::Unsupported => Self::EOPNOTSUPP,
        }
    }
}

/// Defines requests that are denied, each from the types of its arguments and of its reply.
macro_rules! denied {
    ($($request:ident($($argument:ty),*) -> $reply:ty;)*) => {$(
        fn $request(&self, _: &Request, $(_: $argument,)* reply: $reply) {
            reply.error(DENIED);
        }
    )*};
}

impl Filesystem for Server {
    denied! {
        create(INodeNo, &OsStr, u32, u32, i32, bool, Owner) -> ReplyCreate;
        mknod(INodeNo, &OsStr, u32, u32, u32, Owner) -> ReplyEntry;
        mkdir(INodeNo, &OsStr, u32, u32, Owner) -> ReplyEntry;
        unlink(INodeNo, &OsStr) -> ReplyEmpty;
        rmdir(INodeNo, &OsStr) -> ReplyEmpty;
        rename(INodeNo, &OsStr, INodeNo, &OsStr, RenameFlags, Option<Owner>) -> ReplyEmpty;
    }

    fn lookup(&self, _: &Request, parent: INodeNo, name: &OsStr, reply: ReplyEntry) {
        match name.to_str().and_then(|name| self.catalog.child(parent.into(), name)) {
            Some(item) => reply.entry(&KEEP, &self.attributes(item), Generation(0)),
            None => reply.error(fuser::Errno::ENOENT),
        }
    }

    fn getattr(&self, _: &Request, inode: INodeNo, _: Option<FileHandle>, reply: ReplyAttr) {
        reply.attr(&KEEP, &self.attributes(inode.into()));
    }

    /// Truncating a setting and setting times succeed, and do nothing.
    fn setattr(
        &self,
        _: &Request,
        inode: INodeNo,
        mode: Option<u32>,
        user: Option<u32>,
        group: Option<u32>,
        size: Option<u64>,
        _: Option<TimeOrNow>,
        _: Option<TimeOrNow>,
        _: Option<SystemTime>,
        _: Option<FileHandle>,
        _: Option<SystemTime>,
        _: Option<SystemTime>,
        _: Option<SystemTime>,
        _: Option<BsdFileFlags>,
        _: bool,
        reply: ReplyAttr,
    ) {
        let item = inode.into();
        if size.is_some() && self.catalog.setting(item).is_none() {
            return reply.error(DENIED);
        }
        if user.is_some() || group.is_some() {
            return reply.error(fuser::Errno::EPERM);
        }
        lock(&self.modes).extend(mode.map(|mode| (item, mode)));
        reply.attr(&KEEP, &self.attributes(item));
    }

    fn readlink(&self, _: &Request, inode: INodeNo, reply: ReplyData) {
        match self.catalog.kind(inode.into()) {
            Kind::Link(target) => reply.data(target.as_bytes()),
            Kind::Folder | Kind::File(_) => reply.error(fuser::Errno::EINVAL),
        }
    }

    fn readdir(
        &self,
        _: &Request,
        inode: INodeNo,
        _: FileHandle,
        offset: u64,
        mut reply: ReplyDirectory,
    ) {
        let listing = self.catalog.listing(inode.into());
        for (next, (name, item)) in (1..).zip(listing).skip(offset as usize) {
            let is_full = reply.add(item.into(), next, self.attributes(item).kind, name);
            if is_full {
                break;
            }
        }
        reply.ok();
    }

    fn open(&self, _: &Request, inode: INodeNo, flags: OpenFlags, _: bool, reply: ReplyOpen) {
        if flags.acc_mode() != OpenAccMode::O_RDONLY && self.catalog.setting(inode.into()).is_none()
        {
            return reply.error(DENIED);
        }
        let handle = FileHandle(self.next_handle.fetch_add(1, Ordering::Relaxed));
        // A dying process that has one of its own files open would wait forever for a flush.
        reply.opened(handle, FopenFlags::FOPEN_DIRECT_IO | FopenFlags::FOPEN_NOFLUSH);
    }

    fn read(
        &self,
        _: &Request,
        inode: INodeNo,
        handle: FileHandle,
        offset: u64,
        size: u32,
        _: OpenFlags,
        _: Option<LockOwner>,
        reply: ReplyData,
    ) {
        match self.text(inode.into(), handle, offset) {
            Ok(text) => {
                let rest = text.as_bytes().get(offset as usize..).unwrap_or_default();
                reply.data(&rest[..rest.len().min(size as usize)]);
            }
            Err(errno) => reply.error(errno.into()),
        }
    }

    fn write(
        &self,
        _: &Request,
        inode: INodeNo,
        _: FileHandle,
        _offset: u64,
        bytes: &[u8],
        _: WriteFlags,
        _: OpenFlags,
        _: Option<LockOwner>,
        reply: ReplyWrite,
    ) {
        let setting = self.catalog.setting(inode.into()).ok_or(Errno::Access);
        match setting.and_then(|(node, file)| self.provider.write(node, file, taken_part(bytes))) {
            Ok(()) => reply.written(bytes.len().min(PAGE) as u32),
            Err(errno) => reply.error(errno.into()),
        }
    }

    fn release(
        &self,
        _: &Request,
        _: INodeNo,
        handle: FileHandle,
        _: OpenFlags,
        _: Option<LockOwner>,
        _: bool,
        reply: ReplyEmpty,
    ) {
        lock(&self.texts).remove(&handle);
        reply.ok();
    }
}
