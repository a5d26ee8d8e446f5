use super::Quantity::{Carbon, Power, Price};
use super::*;
use crate::text::tests::savings;

/// Midnight on 2024-10-27, UTC. In Central Europe the clocks go back an hour later.
const AUTUMN: i64 = 1_729_987_200;

fn read_bytes(bytes: &[u8], quantity: Quantity) -> Result<Timetable, String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    let options = Options { quantity, column: None, unit: None, zone: &TimeZone::UTC };
    Timetable::read(file.path(), &options).map_err(|error| error.to_string())
}

/// Each step as `hours:value`, with the hours counted from the first.
fn steps(text: &str, quantity: Quantity) -> String {
    let table = read_bytes(text.as_bytes(), quantity).unwrap();
    let step = |(time, value): &(Time, Option<f64>)| {
        let value = value.map_or("-".into(), |value| ((value * 1e6).round() / 1e6).to_string());
        format!("{}:{value}", (*time - table.start()).as_secs() / 3_600.0)
    };
    table.steps.iter().map(step).collect::<Vec<_>>().join(" ")
}

#[test]
fn the_layouts_of_grid_operators_are_read() {
    let maps = "Datetime (UTC),Zone Id,Carbon Intensity gCO₂eq/kWh (direct),Low Carbon Percentage\n\
        2024-10-27 00:00:00,XX,210.5,60\n2024-10-27 01:00:00,XX,190,64\n";
    assert_eq!(steps(maps, Carbon), "0:210.5 1:190 2:-");
    let from_to = "from,to,forecast,actual,index\n2024-10-27T00:00Z,2024-10-27T00:30Z,90,95,low\n\
        2024-10-27T01:00Z,2024-10-27T01:30Z,80,85,low\n";
    assert_eq!(steps(from_to, Carbon), "0:95 0.5:- 1:85 1.5:-");
    let newest_first = "HourUTC;HourDK;PriceArea;SpotPrice (EUR/MWh)\n\
        2024-10-27 01:00;2024-10-27 02:00;XX;-4,5\n2024-10-27 00:00;2024-10-27 02:00;XX;80,25\n";
    assert_eq!(steps(newest_first, Price), "0:0.08025 1:-0.0045 2:-");
    let apart = "Date;Heure;Taux de CO2\n2024-10-27;00:00;20\n2024-10-27;00:30;22\n";
    assert_eq!(steps(apart, Carbon), "0:20 0.5:22 1:-");
    assert_eq!(
        steps("point_time,moer (lbs/MWh)\n2024-10-27T00:00:00+00:00,1000\n", Carbon),
        "0:453.59237"
    );
}

#[test]
fn an_hour_that_the_clocks_repeat_has_two_prices() {
    let text = "\"MTU (CET/CEST)\",\"Day-ahead Price [EUR/MWh]\",\"Currency\"\n\
        \"27.10.2024 02:00 - 27.10.2024 03:00\",\"10\",\"EUR\"\n\
        \"27.10.2024 02:00 - 27.10.2024 03:00\",\"20\",\"EUR\"\n\
        \"27.10.2024 03:00 - 27.10.2024 04:00\",\"n/e\",\"EUR\"\n";
    assert_eq!(steps(text, Price), "0:0.01 1:0.02 2:- 3:-");
    let table = read_bytes(text.as_bytes(), Price).unwrap();
    assert_eq!((table.start(), table.is_calendar), (Time::from_secs(AUTUMN), true));
}

#[test]
fn missing_rows_are_a_gap_only_in_an_even_series() {
    assert_eq!(steps("hour,co2\n0,1\n1,2\n2,3\n5,4\n6,5\n", Carbon), "0:1 1:2 2:3 3:- 5:4 6:5 7:-");
    assert_eq!(steps("hour,price\n0,1\n7,2\n22,1\n31,2\n", Price), "0:1 7:2 22:1 31:2 40:-");
    assert_eq!(
        steps("hour,budget (kW)\n0,1\n1,2\n2,3\n9,4\n", Power),
        "0:1000 1:2000 2:3000 9:4000"
    );
    assert_eq!(steps("0,500\n1h,1.5kW\n", Power), "0:500 1:1500");
}

#[test]
fn a_name_of_two_lines_keeps_its_unit() {
    let after_a_stray_quote = "Prices,\"May\n\"hour\",\"price (EUR/MWh)\"";
    for header in ["hour,\"price\n(EUR/MWh)\"", after_a_stray_quote] {
        assert_eq!(
            steps(&format!("{header}\n0,80\n1,90\n"), Price),
            "0:0.08 1:0.09 2:-",
            "{header}"
        );
    }
    for separator in [",", ";", "\t"] {
        let text = "\"time\n(h)\",budget\n0,500\n1,600\n".replace(',', separator);
        assert_eq!(steps(&text, Power), "0:500 1:600", "{text}");
    }
}

#[test]
fn the_header_is_told_from_titles_and_the_separator_from_decimal_commas() {
    for text in [
        "0;500,5\n3600;1.250,5\n",
        "Time zone,UTC\nDate,2024-01-31\ntime (ms),budget\n0,500.5\n3600000,1250.5\n",
        "time;budget (W, at most)\n0;500,5\n3600;1250,5\n",
    ] {
        assert_eq!(steps(text, Power), "0:500.5 1:1250.5", "{text}");
    }
}

#[test]
fn every_way_to_save_it_gives_the_same_series() {
    let text = "time,price (ct/kWh)\n0,25\n3600,30\n";
    for bytes in savings(text) {
        assert_eq!(read_bytes(&bytes, Price), read_bytes(text.as_bytes(), Price));
    }
    assert_eq!(steps(text, Price), "0:0.25 1:0.3 2:-");
}

#[test]
fn bad_files_are_refused_with_the_place_and_the_cause() {
    let cases = [
        ("time,co2\n", Carbon, "has a header and no rows"),
        ("just some words\n", Price, "is no time series"),
        ("time,co2\n0,5\n60,-1\n", Carbon, ":3: co2 is \"-1\", expected grams"),
        ("time,budget\n0,5\n60,\n", Power, ":3: budget is \"\", expected a power"),
        ("time,co2\n0,5\n0,6\n", Carbon, ":3: has the time of line 2 again"),
        ("time,a,b\n0,5,6\n", Price, "choose with --price-column among \"a\", \"b\""),
        ("time,co2\n2024-10-27 00:00,5\nsoon,6\n", Carbon, ":3: time is \"soon\", expected a date"),
    ];
    for (text, quantity, expected) in cases {
        let error = read_bytes(text.as_bytes(), quantity).unwrap_err();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn a_constant_may_have_a_unit() {
    assert_eq!(
        [Carbon.parse("300"), Carbon.parse("0.5 kg/kWh"), Price.parse("-500EUR/MWh")],
        [Ok(300.0), Ok(500.0), Ok(-0.5)]
    );
    assert!(["2024.csv", "-3", "inf", "1kwh.csv"].iter().all(|text| Carbon.parse(text).is_err()));
}

#[test]
fn units_are_known_in_their_usual_spellings() {
    for name in [
        "tons/MWh",
        "mTCO2/MWh",
        "kilograms/kWh",
        "carbon_kg",
        "kgCO₂eq/kWh",
        "carbonKgPerKWh",
        "CO2kg/kWh",
    ] {
        assert_eq!(Carbon.scale_of(name), Some(1e3), "{name}");
    }
    for name in [
        "cts/kWh",
        "öre/kWh",
        "price_cents",
        "p/kWh",
        "priceCentsPerKWh",
        "Eurocent/kWh",
        "GBp/kWh",
    ] {
        assert_eq!(Price.scale_of(name), Some(0.01), "{name}");
    }
    assert_eq!([Price.scale_of("p"), Carbon.scale_of("t"), Carbon.scale_of("co2")], [None; 3]);
    for name in ["GBP/MWh", "MidC_price_usd_mwh", "Zone C ($/MWh)", "Price CT ($/MWh)"] {
        assert_eq!(Price.scale_of(name), Some(1e-3), "{name}");
    }
    assert_eq!(Carbon.scale_of("carbonT (g/kWh)"), Some(1.0));
    assert_eq!(steps("secondsOfDay,KiloWatts\n0,1\n3600,3\n", Power), "0:1000 1:3000");
    assert_eq!(steps("timeHours,budgetKW\n0,1\n2,3\n", Power), "0:1000 2:3000");
    assert_eq!(steps("time (d),budget (kilowatt)\n0,1\n2,3\n", Power), "0:1000 48:3000");
}

#[test]
fn a_unit_that_is_not_known_is_named() {
    let warnings = |header: &str, quantity| {
        read_bytes(format!("{header}\n0,1\n").as_bytes(), quantity).unwrap().warnings.join("\n")
    };
    let both = warnings("time (weeks),budget (kVA)", Power);
    assert!(both.contains("(weeks)\" has no unit") && both.ends_with("are watts"), "{both}");
    assert!(warnings("time,co2 (g/MJ)", Carbon).ends_with("are grams for each kWh"));
    assert_eq!(warnings("time (s),co2 (direct)", Carbon), "");
    let eastern = read_bytes(b"time,co2\n2024-10-27 00:00 (EST),5\n", Carbon).unwrap();
    assert!(eastern.warnings[0].contains("the zone \"EST\" is not known"));
}

#[test]
fn a_zone_counts_wherever_it_is_stated() {
    for (names, cells) in [
        ("Date (GMT+2)", "2024-10-27 02:00"),
        ("time [UTC -05:00]", "2024-10-26 19:00"),
        ("date,time (CET)", "2024-10-27,02:00"),
        ("time", "2024-10-27 05:30 (UTC+05:30)"),
        ("time", "2024-10-27 02:00 (CEST)"),
        ("time", "2024-10-27 02:00 (+02:00)"),
        ("time (Asia/Tokyo)", "2024-10-27 09:00"),
        ("time UTC+2 start", "2024-10-27 02:00"),
        ("time (CET)", "2024-10-27 00:00 (UTC)"),
    ] {
        let table = read_bytes(format!("{names},co2\n{cells},5\n").as_bytes(), Carbon).unwrap();
        assert_eq!(table.start(), Time::from_secs(AUTUMN), "{names}: {cells}");
    }
}
