//! Names and words that several crates check or write.

/// Whether this is a label by RFC 1123, as Kubernetes wants for a namespace.
pub fn is_dns_label(name: &str) -> bool {
    name.len() <= 63 && is_dns_part(name)
}

/// Whether this is a subdomain by RFC 1123, as Kubernetes wants for a Node.
pub fn is_dns_subdomain(name: &str) -> bool {
    name.len() <= 253 && name.split('.').all(is_dns_part)
}

fn is_dns_part(part: &str) -> bool {
    part.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'))
        && !(part.is_empty() || part.starts_with('-') || part.ends_with('-'))
}

/// `1 node`, or `1,200 nodes`.
pub fn counted(count: u64, unit: &str) -> String {
    format!("{} {unit}{}", grouped(count), if count == 1 { "" } else { "s" })
}

/// With commas between the thousands.
pub fn grouped(number: u64) -> String {
    match number / 1_000 {
        0 => number.to_string(),
        thousands => format!("{},{:03}", grouped(thousands), number % 1_000),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_count_has_its_plural_and_its_commas() {
        let counts = [0, 1, 1_004_005].map(|count| counted(count, "job"));
        assert_eq!(counts, ["0 jobs", "1 job", "1,004,005 jobs"]);
    }
}
