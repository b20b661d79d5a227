//! Diffs, pages, code and prose.

use super::{about, assert_has, joined, keeping, noun, short};

fn path(n: usize) -> String {
    format!("src/{}/{}.c", noun(n / 24), noun(n))
}

pub fn diff(files: usize) -> String {
    joined(files, |n| {
        let changes = joined(12, |line| {
            format!("-  die({line});\n+  warn_{}({line});\n", noun(n))
        });
        let path = path(n);
        format!(
            "diff --git a/{path} b/{path}\n--- a/{path}\n+++ b/{path}\n@@ -1,13 +1,13 @@\n int x;\n{changes}"
        )
    })
}

fn sentence(n: usize) -> String {
    let (one, other) = (noun(n), noun(n / 24));
    format!(
        "The {one} is checked against the {other} before any money leaves the account, in step {n}."
    )
}

pub fn page() -> String {
    let state = joined(900, |n| format!("  \"key{n}\": \"<p>hidden</p>\",\n"));
    let menu = joined(60, |n| format!("<h4>Menu {n}</h4>"));
    let text = joined(8, |n| {
        format!("<p>{}</p>\n", sentence(n).replace("money", "<b>money</b>"))
    });
    format!(
        "<!DOCTYPE html>\n<html><head><title>Fees &amp; dues</title><style>p {{ color: red }}</style>\n\
         <script>state = {{\n{state}}}</script></head>\n<body><div>{menu}</div><main><h1>Checks¶</h1>\n{text}</main></body></html>\n"
    )
}

pub fn manual() -> String {
    joined(12, |n| {
        let paragraphs = joined(9, |nth| format!("{0} {0}\n\n", sentence(n * 24 + nth)));
        format!("## The {}\n\n{paragraphs}```sh\nrun {n}\n```\n\n", noun(n))
    })
}

pub fn module() -> String {
    joined(20, |n| {
        let body = joined(25, |line| format!("    total = total + rate({line});\n"));
        format!(
            "class Till{n} {{\n  async settle_{} (total) {{\n{body}  }}\n}}\n\n",
            noun(n)
        )
    })
}

#[test]
fn a_diff_keeps_every_file_with_its_counts() {
    for files in [10, 70] {
        let wanted: Vec<String> = (0..files).map(|n| path(n) + " +12 -12").collect();
        let wanted: Vec<&str> = wanted.iter().map(String::as_str).collect();
        let short = keeping(&diff(files), 1600, &wanted);
        assert!(short.matches("\n+  warn_").count() >= 4, "{short}");
    }
}

#[test]
fn a_huge_diff_keeps_names_and_then_folders() {
    assert_has(
        &short(&diff(240), 1200),
        &["240 files", "src/wallet/: ", "docket.c"],
    );
    assert_has(
        &short(&diff(240), 400),
        &["src/wallet/: 24 files, +288 -288"],
    );
}

#[test]
fn a_diff_may_be_coloured_or_cut_off() {
    let colour = |line| format!("\x1b[1m{line}\x1b[m\n");
    let coloured: String = diff(10).lines().map(colour).collect();
    assert_has(&short(&coloured, 600), &["10 files, +120 -120", &path(7)]);
    let whole = diff(20);
    assert_has(
        &short(whole.get(300..whole.len() - 99).unwrap(), 600),
        &[&path(1), &path(19)],
    );
}

#[test]
fn a_page_gives_its_text_before_its_menus() {
    let wanted: Vec<String> = (0..8).map(sentence).collect();
    let mut wanted: Vec<&str> = wanted.iter().map(String::as_str).collect();
    wanted.extend(["# Fees & dues", "# Checks\n"]);
    let short = keeping(&page(), 400, &wanted);
    assert!(
        !short.contains("hidden") && !short.contains("color"),
        "{short}"
    );
    let whole = page();
    assert_has(
        &super::short(whole.get(..whole.len() - 150).unwrap(), 400),
        &[&sentence(5)],
    );
}

#[test]
fn a_heading_that_is_repeated_gives_way_to_new_ones() {
    let parts = joined(24, |n| {
        format!(
            "<h2>On {}</h2><p>{}</p><h2>Examples</h2><pre>{}</pre>\n",
            noun(n),
            sentence(n),
            "run();\n".repeat(40)
        )
    });
    let short = short(&format!("<html><body>{parts}</body></html>"), 600);
    assert!(
        short.matches("## On ").count() > 5 * short.matches("Examples").count(),
        "{short}"
    );
}

#[test]
fn prose_gives_headings_and_openings_from_throughout() {
    let wanted = [
        "## The ledger",
        "## The parcel",
        "## The depot",
        &sentence(6 * 24),
    ];
    keeping(&manual(), 900, &wanted);
}

#[test]
fn prose_in_other_scripts_is_read_as_prose() {
    for (words, end) in [
        (["账本", "发票", "退款", "订单", "金额", "核对"], "。"),
        (
            [
                "счёт ",
                "возврат ",
                "заказ ",
                "сумма ",
                "проверка ",
                "книга ",
            ],
            ". ",
        ),
        (["खाता ", "रसीद ", "वापसी ", "आदेश ", "राशि ", "जाँच "], "। "),
        (["บัญชี", "ใบเสร็จ", "คืนเงิน", "คำสั่ง", "จำนวน", "ตรวจสอบ"], " "),
    ] {
        let sentence = |n: usize| {
            joined(12, |at| words[n / (at * at + 1) % 6].into())
                .trim_end()
                .to_owned()
                + end
        };
        let text = joined(6, |chapter| {
            let paragraph = |n| joined(3, |nth| sentence(chapter * 997 + n * 31 + nth)) + "\n\n";
            format!(
                "# {chapter} {}\n\n{}",
                words[chapter].trim(),
                joined(20, paragraph)
            )
        });
        assert_has(&short(&text, 900), &["6 headings", "# 2 ", "# 4 "]);
    }
}

#[test]
fn indented_prose_without_capitals_is_no_table() {
    let line = |n: usize| {
        format!(
            "  {n} 장부는  돈이 나가기 전에 {} 확인합니다.\n",
            "먼저 ".repeat(n % 5)
        )
    };
    assert!(!short(&joined(400, line), 500).contains("a table"));
}

#[test]
fn code_gives_its_outline() {
    let wanted = [
        "class Till0 {",
        "class Till19 {",
        "settle_coupon",
        "settle_quota",
    ];
    keeping(&module(), 1100, &wanted);
    assert_has(
        &short(&module(), 450),
        &["40 definitions", "Till13", "settle_depot"],
    );
}

#[test]
fn a_question_picks_a_paragraph_with_its_heading() {
    let text = manual().replace(
        &sentence(7 * 24 + 5),
        "Leap seconds are smeared over the whole day, so that no sum is counted twice.",
    );
    assert_has(
        &about(&text, "How are leap seconds handled?"),
        &["smeared", "## The voucher"],
    );
    let asked = short(&format!("{text}\nAnd what about leap seconds?"), 600);
    assert_has(&asked, &["smeared"]);
}
