//! Arithmetic on what is free.

use kwatt_model::Resources;

pub(super) fn most_of_each(a: Resources, b: Resources) -> Resources {
    Resources {
        cores: a.cores.max(b.cores),
        memory: a.memory.max(b.memory),
        gpus: a.gpus.max(b.gpus),
    }
}

/// How many times `request` fits in `room`.
pub(super) fn copies(request: Resources, room: Resources) -> u64 {
    let times = |asked: u64, free: u64| free.checked_div(asked).unwrap_or(u64::MAX);
    times(request.cores.as_millis(), room.cores.as_millis())
        .min(times(request.memory.get(), room.memory.get()))
        .min(times(request.gpus.into(), room.gpus.into()))
}
