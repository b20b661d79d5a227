//! Logs of servers and systems.

use super::{about, assert_has, joined, keeping, noun, short};

fn clock(second: usize) -> String {
    format!("10:{:02}:{:02}", second / 60 % 60, second % 60)
}

/// A log in the combined format, whose good requests sound like failures.
pub fn requests(failures: &[(usize, &str, u16)]) -> String {
    joined(900, |n| {
        let good = format!("/blog/error-in-{}", noun(n));
        let failure = failures.iter().find(|(at, ..)| *at == n);
        let (path, status) = failure.map_or((&*good, 200), |(_, path, status)| (path, *status));
        format!(
            "192.0.2.{} - - [01/Mar/2026:{} +0000] \"GET {path} HTTP/1.1\" {status} 500 \"-\" \"Browser/1.0\"\n",
            n % 9,
            clock(n)
        )
    })
}

/// Old failures, routine, a new failure with a cause, and routine again.
pub fn service_log() -> String {
    let frames = joined(30, |n| {
        format!("\tat org.springframework.web.Filter.run(Filter.java:{n}) ~[web.jar:6]\n")
    });
    let routine = |n: usize| {
        let time = clock(n);
        format!("2026-03-01 {time}  INFO [web] order {n} was shipped\n")
    };
    let old = joined(20, |n| {
        let time = clock(n);
        format!(
            "2026-03-01 {time} ERROR [web] request failed\njava.io.IOException: Broken pipe\n{frames}"
        )
    });
    let new = format!(
        "2026-03-01 10:31:07 ERROR [web] request failed\njava.lang.IllegalStateException: no tariff\n{frames}\
         Caused by: java.sql.SQLException: table TARIFF is locked\n{frames}\
         \tat shop.tax.Tariffs.load(Tariffs.java:88)\n\
         \tat org.springframework.samples.Till.open(Till.java:12) ~[classes/:na]\n{frames}"
    );
    let warning = "2026-03-01 10:05:00  WARN [pool] the disk is nearly full\n";
    let (before, after) = (joined(300, routine), joined(300, |n| routine(n + 2000)));
    format!("{old}{before}{warning}{before}{new}{after}")
}

const NEWEST: [&str; 4] = [
    "10:31:07",
    "table TARIFF is locked",
    "Tariffs.java:88",
    "Till.java:12",
];

#[test]
fn the_newest_failure_keeps_its_time_cause_and_own_frames() {
    let short = keeping(&service_log(), 700, &NEWEST);
    assert_has(
        &short,
        &["nearly full", "last of 20, since 2026-03-01 10:00:00"],
    );
}

#[test]
fn colours_do_not_hide_a_log() {
    let log = service_log()
        .replace(" ERROR ", " \x1b[31mERROR\x1b[0m ")
        .replace(" INFO ", " \x1b[32mINFO\x1b[0m ");
    assert_has(&short(&log, 700), &[&NEWEST[..], &["21 failures"]].concat());
}

#[test]
fn a_log_of_little_but_traces_is_a_log() {
    let frames = joined(900, |n| {
        format!("\tat java.util.Walk.next(Walk.java:{n})\n")
    });
    let log = joined(7, |n| {
        let (time, name) = (clock(n), noun(n));
        format!(
            "2026-03-01 {time} ERROR lost\njava.lang.Error: no {name}\n{frames}{}",
            "\tat a.B.c(B.java:1)\n".repeat(n * 9)
        )
    });
    assert_has(&short(&log, 500), &["7 failures", "10:00:06", "no parcel"]);
}

#[test]
fn an_entry_may_have_its_level_on_a_second_line() {
    let log = joined(600, |n| {
        let message = match n {
            400 => "SEVERE: the till is gone".into(),
            _ => format!("INFO: order {n} accepted"),
        };
        format!("Mar 01, 2026 {} AM shop.App main\n{message}\n", clock(n))
    });
    keeping(&log, 500, &["10:06:40", "the till is gone", "1 failure"]);
}

#[test]
fn a_failure_without_a_time_is_not_lost_under_a_routine_entry() {
    let routine = joined(400, |n| {
        format!("2026-03-01 {} INFO order {n} was shipped\n", clock(n))
    });
    for crash in [
        "ERROR the tariff table is locked",
        "thread 'main' panicked at src/till.rs:7:3:",
        "Segmentation fault (core dumped)",
    ] {
        let log = format!("{routine}Reloading\n{crash}\n{routine}");
        keeping(&log, 500, &[crash, "1 failure"]);
    }
}

#[test]
fn python_s_innermost_cause_comes_first_and_node_s_last() {
    let routine = joined(400, |n| {
        format!("2026-03-01 {} INFO GET /cart/{n} 200\n", clock(n))
    });
    let python = "Traceback (most recent call last):\n  File \"/srv/shop/till.py\", line 7, in load\n    rates[code]\n\
        KeyError: 'EUR'\n\nDuring handling of the above exception, another exception occurred:\n\n\
        Traceback (most recent call last):\n  File \"/usr/lib/python3/json.py\", line 1, in run\n    go()\nRuntimeError: no till\n";
    let node = "Error: no till\n    at run (node:internal/main:1:1) {\n  [cause]: Error: ENOENT rates.json\n\
        \x20     at load (/srv/shop/till.js:7:3)\n}\n";
    for (trace, wanted) in [
        (python, ["KeyError: 'EUR'", "till.py\", line 7"]),
        (node, ["ENOENT rates.json", "till.js:7:3"]),
    ] {
        let log = format!("{routine}2026-03-01 10:31:07 ERROR lost\n{trace}{routine}");
        keeping(&log, 500, &wanted);
    }
}

#[test]
fn a_log_without_levels_is_grouped_despite_its_names() {
    let log = joined(1200, |n| {
        let action = match n {
            700 => "purge".into(),
            _ => ["install", "status unpacked", "configure"][n % 3].to_owned(),
        };
        let (first, second) = (noun(n / 3), noun(n / 72));
        format!(
            "2026-03-01 {} {action} lib{first}-{second}:amd64 1.{n}\n",
            clock(n)
        )
    });
    keeping(&log, 500, &["4 kinds", "purge lib"]);
}

#[test]
fn a_query_s_placeholder_is_no_question() {
    let log = joined(900, |n| {
        format!("2026-03-01 {} INFO order {n} found\n", clock(n))
            + if n % 3 == 2 {
                "Query: select total from orders where id = any?\n"
            } else {
                ""
            }
    });
    assert!(short(&log, 600).matches("select total").count() <= 3);
}

#[test]
fn the_status_decides_what_failed() {
    let log = requests(&[(200, "/checkout", 500), (600, "/stock", 503)]);
    let short = keeping(&log, 500, &["/checkout", "/stock", "200 ×898"]);
    assert!(!short.contains("Browser"), "{short}");
}

#[test]
fn many_failing_addresses_are_all_listed() {
    let path = |n: usize| format!("/{}/{}", noun(n), noun(n / 24));
    let paths: Vec<String> = (0..48).map(path).collect();
    let paths: Vec<&str> = paths.iter().map(String::as_str).collect();
    let failures: Vec<_> = paths
        .iter()
        .zip(1..)
        .map(|(it, n)| (n * 18, *it, 502))
        .collect();
    keeping(&requests(&failures), 1200, &paths);
}

#[test]
fn requests_are_read_in_other_servers_formats() {
    for format in [
        "GET {path} {status} 12.5 ms - 300",
        "2026-03-01 10:00:00 192.0.2.1 GET {path} - 443 - 192.0.2.9 Browser - {status} 0 0 15",
        "[GIN] 2026/03/01 - 10:00:00 | {status} | 1.2ms | 192.0.2.9 | GET      \"{path}\"",
        "192.0.2.9:3000 [01/Mar/2026:10:00:00] in web/a 1/0/3/6/9 {status} 275 - - \"GET {path} HTTP/1.1\"",
    ] {
        let log = joined(800, |n| {
            let (path, status) = if n == 333 {
                ("/pay", "500")
            } else {
                ("/errors", "200")
            };
            format.replace("{path}", path).replace("{status}", status) + "\n"
        });
        assert_has(&short(&log, 500), &["/pay", "200 ×799, 500 ×1"]);
    }
}

#[test]
fn a_question_picks_a_routine_entry() {
    let log = service_log();
    assert!(!short(&log, 600).contains("order 2177 "));
    assert_has(&about(&log, "Did 2177 ship?"), &["order 2177 was shipped"]);
}
