use kwatt_formats::InputError;
use kwatt_model::{ResponseId, Watts};
use kwatt_physics::Host;

use super::assert_refused;
use super::profiles::added;

const FIGURES: &str = "peakW: 300, lowestCapW: 100, loss: 0.4, lossGamma: 2, fillGamma: 1";

fn responses(base: &str, entries: &str) -> String {
    format!("extends: {base}\nphysics: {{src: 'assumed:x', gpu: {{responses: {{{entries}}}}}}}")
}

fn with_curve(governor: &str, points: &[(u32, u32)]) -> Result<Host, InputError> {
    let point = |(load, watts): &(u32, u32)| format!("{{loadPct: {load}, serverW: {watts}}}");
    let points = points.iter().map(point).collect::<Vec<_>>().join(", ");
    let text = format!(
        "extends: nvidia-l40s-4gpu\ncpufreq: {{governor: {governor}}}\n\
         physics: {{src: 'assumed:x', cpu: {{model: curve, curve: [{points}]}}}}"
    );
    added(&[("mine.yaml", &text)])
}

#[test]
fn responses_are_inherited_replaced_and_removed_by_name() {
    let entries =
        ["a", "b", "c"].map(|name| format!("{name}: {{naturalW: 200, floorW: 9, {FIGURES}}}"));
    let middle = responses("nvidia-l40s-4gpu", &entries.join(", "));
    let mine = responses("middle", &format!("b: {{naturalW: 250, {FIGURES}}}, c: null"));
    let host = added(&[("mine.yaml", &mine), ("middle.yaml", &middle)]).unwrap();
    let found = ["a", "b", "c"].map(|name| {
        host.hardware.gpu.responses.get(&ResponseId::of(name)).map(|it| (it.natural.0, it.floor.0))
    });
    assert_eq!(found, [Some((200.0, 9.0)), Some((250.0, 0.0)), None]);
}

#[test]
fn a_bad_response_is_shown_in_its_place() {
    let whole = format!("{{naturalW: 200, {FIGURES}}}");
    for (entries, words) in [
        (format!("a: {{{FIGURES}}}"), "physics.gpu.responses.a.naturalW is missing"),
        (format!("a: {{naturalW: 301, {FIGURES}}}"), "expected at least naturalW, 301 W"),
        ("a: {loss: 1}".into(), "responses.a.loss is \"1\", expected a number from 0 to 0.999"),
        (format!("costarring: {whole}, liquid: {whole}"), "responses.liquid has a name with the"),
    ] {
        assert_refused(added(&[("mine.yaml", &responses("nvidia-l40s-4gpu", &entries))]), words);
    }
}

#[test]
fn a_curve_is_that_of_the_whole_server() {
    let hardware = with_curve("performance", &[(0, 300), (40, 500), (100, 600)]).unwrap().hardware;
    let rest = hardware.platform + hardware.gpu.idle * 4.0;
    assert!(rest > Watts(160.0));
    assert!((hardware.idle_power().0 - 300.0).abs() < 1e-9);
    assert!(((hardware.cpu.full_load() + rest).0 - 600.0).abs() < 1e-9);
}

#[test]
fn a_bad_curve_is_shown_in_its_place() {
    let cases: [(&[_], _); 4] = [
        (&[(0, 300)], "expected two points or more"),
        (&[(50, 300), (50, 400)], "curve[1].loadPct is \"50\", expected more than the 50"),
        (&[(0, 300), (50, 299)], "curve[1].serverW is \"299\", expected at least the 300 W"),
        (&[(0, 100), (50, 299)], "of DRAM, the platform and idle GPUs"),
    ];
    for (points, words) in cases {
        assert_refused(with_curve("performance", points), words);
    }
    assert_refused(with_curve("schedutil", &[(0, 300), (100, 400)]), "expected performance");
}
