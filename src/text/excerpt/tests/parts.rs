//! Files of named parts: SQL, YAML, notebooks, plans, lock files and settings.

use serde_json::json;

use super::{about, assert_has, joined, keeping, noun, short};

#[track_caller]
fn keeping_each(text: &str, tokens: u64, count: usize, wanted: impl Fn(usize) -> String) -> String {
    let wanted: Vec<String> = (0..count).map(wanted).collect();
    let wanted: Vec<&str> = wanted.iter().map(String::as_str).collect();
    keeping(text, tokens, &wanted)
}

pub fn dump() -> String {
    let tables = joined(11, |n| {
        let name = noun(n);
        let rows = joined(150, |row| {
            format!("    ({row}, 'Song {n}-{row}: failed'),\n")
        });
        format!(
            "DROP TABLE IF EXISTS {name};\nCREATE TABLE {name} (\n    id INT,\n    {name}_title TEXT\n);\n\
             INSERT INTO {name} VALUES\n{rows}    (0, '');\n"
        )
    });
    let keys = "ALTER TABLE ONLY refund\n    ADD FOREIGN KEY (id) REFERENCES invoice (id);\n";
    format!("-- A dump\nSET names utf8;\n{tables}{keys}")
}

pub fn manifests() -> String {
    joined(20, |n| {
        let (name, kind) = (noun(n), ["Deployment", "Job"][n % 2]);
        let notes = joined(30, |line| format!("    note{line}: none\n"));
        let env = joined(20, |line| {
            format!("        - name: V{line}\n          value: {name}{line}\n")
        });
        format!(
            "---\napiVersion: v1\nkind: {kind}\nmetadata:\n  labels:\n    name: other\n{notes}  name: {name}\n\
             spec:\n  template:\n    spec:\n      containers:\n      - name: main\n        env:\n{env}        image: shop/{name}:{n}\n"
        )
    })
}

pub fn notebook() -> String {
    let cells = (0..16).flat_map(|n| {
        let output = match n {
            9 => json!({"output_type": "error", "ename": "KeyError", "evalue": "'cents'", "traceback": ["..."]}),
            _ => json!({"data": {"image/png": "QUJD".repeat(900), "text/plain": [format!("mean 0.{n}77")]}}),
        };
        let code = [format!("frame = load(\"{}\")\n", noun(n)), format!("frame.plot({n})")];
        [
            json!({"cell_type": "markdown", "source": "Words about it. ".repeat(60)}),
            json!({"cell_type": "code", "outputs": [output], "source": code}),
        ]
    });
    let notebook = json!({"cells": cells.collect::<Vec<_>>(), "nbformat": 4});
    serde_json::to_string_pretty(&notebook).unwrap()
}

pub fn plan() -> String {
    let same = joined(25, |line| {
        format!("      ~ field{line} = \"a\" -> (known after apply)\n")
    });
    let resources = joined(96, |n| {
        let (fate, mark, cause) = match n % 8 {
            5 => ("must be replaced", "-/+", " # forces replacement"),
            _ => ("will be updated in-place", "  ~", ""),
        };
        format!(
            "  # aws_db.r{n} {fate}\n{mark} resource \"aws_db\" \"r{n}\" {{\n{same}      ~ zone = \"z{n}\" -> \"b\"{cause}\n    }}\n\n"
        )
    });
    format!(
        "Terraform will perform the following actions:\n\n{resources}Plan: 12 to add, 84 to change, 12 to destroy.\n"
    )
}

fn package(n: usize) -> String {
    format!("{}-{}", noun(n), noun(n / 24))
}

pub fn npm_lock() -> String {
    let entry = |path: &str, version: &str| {
        format!(
            "    \"node_modules/{path}\": {{\n      \"version\": \"{version}\",\n      \"integrity\": \"sha512-AAAA\",\n      \
             \"dependencies\": {{\n        \"log\": \"^1.0.0\"\n      }}\n    }},\n"
        )
    };
    let packages = |from| joined(200, |n| entry(&package(from + n), "2.0.0"));
    let asked = entry("kiosk/node_modules/log", "0.3.0") + &entry("log", "1.4.2");
    format!(
        "{{\n  \"lockfileVersion\": 3,\n  \"packages\": {{\n{}{asked}{}  }}\n}}\n",
        packages(0),
        packages(200)
    )
}

#[test]
fn a_dump_keeps_its_tables_and_keys_and_no_row_without_its_statement() {
    let short = keeping_each(&dump(), 900, 11, |n| format!("{}_title TEXT", noun(n)));
    assert_has(
        &short,
        &["ALTER TABLE ONLY refund\n    ADD FOREIGN KEY", "'Song "],
    );
    for n in (0..11).filter(|n| short.contains(&format!("'Song {n}-"))) {
        assert_has(&short, &[&format!("INSERT INTO {} ", noun(n))]);
    }
    let asked = about(&dump(), "Who sang 7-123?");
    assert_has(&asked, &["INSERT INTO voucher", "Song 7-123"]);
}

#[test]
fn the_rows_of_copy_are_neither_statements_nor_a_table() {
    let text = joined(4, |n| {
        let rows = joined(300, |row| format!("Create table {row}\t{row}\tx\n"));
        format!(
            "CREATE TABLE {0} (a text);\nCOPY {0} (a, b, c) FROM stdin;\n{rows}\\.\n",
            noun(n)
        )
    });
    assert_has(
        &short(&text, 400),
        &["creates 4 tables", "CREATE TABLE refund"],
    );
}

#[test]
fn a_run_of_edits_to_one_table_is_one_part() {
    let edits = joined(900, |n| format!("UPDATE fee SET cents = {n};\n"));
    let text = format!("CREATE TABLE fee (cents INT);\n{edits}DELETE FROM fee;\n{edits}");
    assert_has(&short(&text, 300), &["cents = 0;", "DELETE FROM fee;"]);
}

#[test]
fn manifests_keep_each_object_and_its_image_under_the_keys_that_hold_it() {
    let kind = |n: usize| format!("kind: {}, name: {}", ["Deployment", "Job"][n % 2], noun(n));
    keeping_each(&manifests(), 2000, 20, kind);
    let short = keeping_each(&manifests(), 2000, 20, |n| {
        format!("image: shop/{}", noun(n))
    });
    let holders = "spec:\n  template:\n    spec:\n      containers:\n      - name: main\n";
    assert_eq!(short.matches(holders).count(), 20, "{short}");
    let joined = manifests().replace("---\n", "");
    assert_has(&super::short(&joined, 2000), &[&kind(13)]);
    assert_has(
        &super::short(&manifests(), 300),
        &["Job ×10: coupon refund"],
    );
}

#[test]
fn a_question_opens_the_part_that_it_names() {
    let asked = about(&manifests(), "How is the wallet job set up?");
    assert_has(&asked, &["name: wallet]", "image: shop/wallet"]);
    let diff = about(&super::documents::diff(20), "What changed in depot.c?");
    assert_has(&diff, &["warn_depot(9)"]);
}

#[test]
fn one_large_document_is_split_by_its_keys() {
    let services = joined(24, |n| {
        let settings = joined(30, |line| format!("      V{line}: {}{line}\n", noun(n)));
        format!("  {}:\n    environment:\n{settings}", noun(n))
    });
    let text = format!("version: 3\nservices:\n{services}");
    keeping_each(&text, 900, 24, |n| format!("  {}:", noun(n)));
}

#[test]
fn a_notebook_keeps_its_code_and_errors() {
    let code = |n| format!("frame = load(\"{}\")\nframe.plot({n})", noun(n));
    let short = keeping_each(&notebook(), 1000, 16, code);
    assert_has(
        &short,
        &[
            "32 cells, 16 of them code",
            "error of cell 20: KeyError: 'cents'",
        ],
    );
    assert_has(
        &super::short(&notebook(), 2000),
        &["output of cell 8:\nmean 0.377"],
    );
    assert!(!short.contains("QUJD"), "{short}");
    let minified: String = notebook().lines().map(str::trim).collect();
    assert_has(&super::short(&minified, 1000), &[&code(11)]);
}

#[test]
fn a_plan_keeps_what_it_replaces_and_why() {
    let short = keeping_each(&plan(), 1800, 12, |n| {
        format!("\"z{}\" -> \"b\" # forces", n * 8 + 5)
    });
    assert_has(
        &short,
        &[
            "must be replaced ×12: aws_db.r5 aws_db.r13",
            "Plan: 12 to add",
        ],
    );
}

#[test]
fn a_lock_file_gives_the_installed_version() {
    let with_log = |entry: fn(&str, &str) -> String, start: &str| {
        let others = |from| joined(200, |n| entry(&package(from + n), "2.0.0"));
        format!(
            "{start}\n{}{}{}",
            others(0),
            entry("log", "1.4.2"),
            others(200)
        )
    };
    let cargo = with_log(
        |name, version| {
            format!(
                "[[package]]\nname = \"{name}\"\nversion = \"{version}\"\ndependencies = [\n \"log\",\n]\n\n"
            )
        },
        "version = 4",
    );
    let yarn = with_log(
        |name, version| {
            format!(
                "\"{name}@^1.0.0\", {name}@~1:\n  version \"{version}\"\n  dependencies:\n    log \"^1.0.0\"\n\n"
            )
        },
        "# yarn lockfile v1",
    );
    for text in [npm_lock(), cargo.replace('\n', " \n"), cargo, yarn] {
        assert_has(
            &about(&text, "Which version of log is installed?"),
            &["\nlog 1.4.2\n"],
        );
    }
}

#[test]
fn settings_keep_each_section() {
    let text = joined(24, |n| {
        format!(
            "[{}]\n{}\n",
            noun(n),
            joined(40, |line| format!("rate{line} = {n}\n"))
        )
    });
    keeping_each(&text, 700, 24, |n| format!("[{}]", noun(n)));
}

#[test]
fn a_mysql_dump_shows_its_triggers_and_routines_but_not_its_settings() {
    let tables = dump().replace("\n);\n", "\n);\n/*!40101 SET client = @saved */;\n");
    let routines = "/*!50003 CREATE*/ /*!50017 DEFINER=`app`@`%`*/ /*!50003 TRIGGER `audit` AFTER INSERT ON `refund`\n\
        FOR EACH ROW SET @n = 1 */;;\n\
        CREATE DEFINER=`app`@`%` PROCEDURE `close_day`()\nBEGIN\n  SELECT 1;\nEND ;;\n\
        /*!50001 CREATE VIEW `late` AS SELECT\n 1 AS `id`*/;\n";
    let wanted = ["TRIGGER `audit`", "PROCEDURE `close_day`", "VIEW `late`"];
    let short = keeping(&format!("{tables}{routines}{tables}"), 1500, &wanted);
    assert!(!short.contains("@saved"), "{short}");
}

#[test]
fn a_carriage_return_alone_hides_no_shape() {
    for (text, wanted) in [
        (dump(), ["creates 11 tables", "\nCREATE TABLE tariff (\n"]),
        (manifests(), ["20 documents", " image: shop/ledger:0\n"]),
        (plan(), ["96 resources", "aws_db.r93"]),
    ] {
        let text = format!("See this.\n{}\nAny idea?", text.replace('\n', "\r"));
        assert_has(&short(&text, 2000), &wanted);
    }
}

#[test]
fn a_fence_may_be_of_tildes() {
    let text = format!("Look:\n~~~yaml\n{}~~~\n", manifests());
    assert_has(&short(&text, 1000), &["20 documents"]);
}
