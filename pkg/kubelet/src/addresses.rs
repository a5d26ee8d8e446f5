//! IP addresses for Nodes and pods that have no network.

use std::net::Ipv4Addr;

/// 240.0.0.0/5 is reserved, so what is sent to a fake pod does not reach a real machine.
const FIRST: u32 = Ipv4Addr::new(240, 0, 0, 1).to_bits();
const COUNT: u64 = (1 << 27) - 2;

/// Counts up from the highest address in use, so it need not remember the others.
#[derive(Default)]
pub(crate) struct Addresses {
    taken: u64,
}

impl Addresses {
    pub(crate) fn note_in_use(&mut self, address: &str) {
        let offset = address.parse().ok().and_then(|it: Ipv4Addr| it.to_bits().checked_sub(FIRST));
        if let Some(offset) = offset.map(u64::from).filter(|&offset| offset < COUNT) {
            self.taken = self.taken.max(offset + 1);
        }
    }

    pub(crate) fn take(&mut self) -> String {
        let offset = (self.taken % COUNT) as u32;
        self.taken += 1;
        Ipv4Addr::from_bits(FIRST + offset).to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_follow_the_highest_of_ours_and_wrap() {
        let mut addresses = Addresses::default();
        for address in ["240.0.1.7", "240.0.0.9", "10.0.0.1", "250.0.0.1", "fd00::1", ""] {
            addresses.note_in_use(address);
        }
        assert_eq!(addresses.take(), "240.0.1.8");
        addresses.note_in_use("247.255.255.254");
        assert_eq!(addresses.take(), "240.0.0.1");
        addresses.note_in_use("247.255.255.254");
        assert_eq!(addresses.take(), "240.0.0.2");
    }
}
