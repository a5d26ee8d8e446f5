use super::*;

fn listed(site: &Site, most: usize) -> Vec<(String, JobState)> {
    site.jobs(most, |_, _| true).into_iter().map(|job| (job.name.to_string(), job.state)).collect()
}

#[test]
fn a_short_list_of_jobs_has_the_running_ones_and_their_progress() {
    let mut site = site_of(&[]);
    site.set_listed_node(fake("a"));
    let timed = |seconds| Pod { duration: Some(Span::from_secs(seconds)), ..full_pod("a") };
    site.set_pod("brief".into(), timed(1));
    site.set_pod("homeless".into(), Pod { phase: PodPhase::Unschedulable, ..full_pod("") });
    site.advance_to(Time::from_secs(10));
    site.set_pod("long".into(), timed(100));
    site.advance_to(Time::from_secs(35));

    let all = listed(&site, 3);
    let expected = [
        ("long", JobState::Running),
        ("homeless", JobState::Unschedulable),
        ("brief", JobState::Completed),
    ];
    assert_eq!(all, expected.map(|(name, state)| (name.to_owned(), state)));
    assert_eq!(listed(&site, 2), all[..2]);
    let long = &site.jobs(1, |_, node| node == "a")[0];
    assert_eq!((long.done, long.energy), (Some(0.25), Some(Joules(25.0 * FULL.0))));
}
