//! The page of `clew explain`, in headless Chromium, which is driven over a pipe with real mouse events.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Duration;

use serde_json::{Value, json};

use crate::Folder;
use crate::explain::{CAUSES, PRIMES};

const HOSTILE: &str = "</style></script></title><img src=x onerror=document.title=1>'&amp;";

#[test]
#[ignore = "needs chromium"]
fn a_click_follows_an_instruction_and_a_gap_explains_itself() {
    let mut browser = Browser::showing(CAUSES, "erased");
    assert_eq!(browser.visible(".card, .tip"), Vec::<String>::new());
    browser.click(".listing label", "G_LOAD");
    let [card] = &browser.visible(".card")[..] else { panic!("not just one card shows") };
    for step in ["%x = load i64, ptr %place", "rewrote it as", "fold_loads\nfolded it into", "XOR64rm", "erased it"] {
        assert!(card.contains(step), "{card}");
    }
    let chosen = browser.lit("--chosen");
    assert!(chosen[0].contains("G_LOAD") && chosen[chosen.len() - 1].contains("MOV64rm"), "{chosen:?}");
    assert!(browser.lit("--related").last().unwrap().contains("XOR64rm"));

    browser.click(".card .link", "XOR64rm");
    assert!(browser.visible(".card")[0].contains("Folded into it:"));
    assert!(browser.lit("--chosen")[0].contains("G_XOR"));

    browser.click(".span[data-kind=erased]", "");
    browser.click("h1", "");
    assert_eq!(browser.visible(".tip"), Vec::<String>::new());
    browser.point_at(".span[data-kind=erased]", "");
    assert!(browser.visible(".tip")[0].contains("fold_loads erased the MOV64rm"));
}

#[test]
#[ignore = "needs chromium"]
fn every_listing_of_a_long_function_scrolls_to_the_chosen_instruction() {
    let calls: String = (0..200).map(|index| format!("  call void @take(i64 {index})\n")).collect();
    let ir = format!("declare void @take(i64)\ndefine void @long() {{\n{calls}  ret void\n}}");
    let mut browser = Browser::showing(&ir, "long");
    browser.click(".listing label", "@take, 160");
    browser.wait_for(
        "[...document.querySelectorAll('.listing')].every(listing => {
            const line = listing.querySelector(`[for=${document.querySelector(':checked').id}]`).getBoundingClientRect();
            return line.top >= listing.getBoundingClientRect().top && line.bottom <= listing.getBoundingClientRect().bottom;
        })",
    );
}

#[test]
#[ignore = "needs chromium"]
fn hostile_names_stay_text() {
    let quoted = format!("\"{HOSTILE}\"");
    let ir =
        PRIMES.replace("\"end\"", &quoted).replace("\"primes.c\"", &quoted).replace("@report", &format!("@{quoted}"));
    let mut browser = Browser::showing(&ir.replace("@count_primes", &format!("@\"f{HOSTILE}\"")), "count_primes");
    assert_eq!(browser.evaluate("document.querySelectorAll('img, script, link, [src], [href]').length"), 0);
    assert_eq!(browser.evaluate("document.title"), format!("f{HOSTILE} - clew explain"));
    assert!(browser.visible(".listing")[0].contains("img"));
    for place in ["h1", "header p", ".name", "#calls"] {
        assert!(browser.visible(place).iter().any(|text| text.contains(HOSTILE)), "{place}");
    }
}

struct Browser {
    process: Child,
    replies: BufReader<ChildStdout>,
    session: Option<Value>,
    _folder: Folder,
}

impl Browser {
    fn showing(ir: &str, function: &str) -> Self {
        let folder = Folder::with(&[("a.ll", ir)]);
        folder.clew(&format!("explain a.ll --target x86_64-linux-gnu -f {function} -o page.html")).assert().success();
        // The protocol is on descriptors 3 and 4, and no name resolves.
        let script = "exec chromium --headless --no-sandbox --disable-gpu --remote-debugging-pipe --user-data-dir=profile \
            --disable-background-networking --host-resolver-rules='MAP * ~NOTFOUND' --window-size=1600,1400 3<&0 4>&1 >&2";
        let mut shell = Command::new("sh");
        shell.args(["-c", script]).current_dir(folder.0.path()).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut process = shell.stderr(Stdio::null()).spawn().unwrap();
        let url = format!("file://{}/page.html", folder.0.path().display());
        let replies = BufReader::new(process.stdout.take().unwrap());
        let mut browser = Self { process, replies, session: None, _folder: folder };
        let target = browser.ask("Target.createTarget", json!({ "url": url }))["targetId"].take();
        browser.session = Some(
            browser.ask("Target.attachToTarget", json!({ "targetId": target, "flatten": true }))["sessionId"].take(),
        );
        browser.wait_for("location.protocol == 'file:' && document.readyState == 'complete'");
        browser
    }

    fn ask(&mut self, method: &str, parameters: Value) -> Value {
        let mut request = json!({ "id": 1, "method": method, "params": parameters });
        self.session.iter().for_each(|session| request["sessionId"] = session.clone());
        write!(self.process.stdin.as_ref().unwrap(), "{request}\0").unwrap();
        loop {
            let mut message = Vec::new();
            self.replies.read_until(0, &mut message).unwrap();
            assert_eq!(message.pop(), Some(0), "chromium isn't running");
            let mut reply: Value = serde_json::from_slice(&message).unwrap();
            if reply["id"] == 1 {
                assert!(
                    reply["error"].is_null() && reply["result"]["exceptionDetails"].is_null(),
                    "{request}: {reply}"
                );
                return reply["result"].take();
            }
        }
    }

    fn evaluate(&mut self, expression: &str) -> Value {
        self.ask("Runtime.evaluate", json!({ "expression": expression, "returnByValue": true }))["result"]["value"]
            .take()
    }

    fn wait_for(&mut self, condition: &str) {
        let mut holds = || {
            self.evaluate(condition) == true || {
                std::thread::sleep(Duration::from_millis(100));
                false
            }
        };
        assert!((0..600).any(|_| holds()), "it never came true that {condition}");
    }

    /// The text of each element that matches `selector` and for which `test` holds of `it`.
    fn texts(&mut self, selector: &str, test: &str) -> Vec<String> {
        let query =
            format!("[...document.querySelectorAll({selector:?})].filter(it => {test}).map(it => it.innerText)");
        serde_json::from_value(self.evaluate(&query)).unwrap()
    }

    fn visible(&mut self, selector: &str) -> Vec<String> {
        self.texts(selector, "it.checkVisibility()")
    }

    /// The instructions that have one of the style sheet's colours behind them.
    fn lit(&mut self, colour: &str) -> Vec<String> {
        let sample = "document.querySelector('h4')";
        self.evaluate(&format!("{sample}.style.color = 'var({colour})'"));
        self.texts(
            ".listing label",
            &format!("getComputedStyle(it).backgroundColor == getComputedStyle({sample}).color"),
        )
    }

    /// Moves the mouse to the first visible match that has `text`, and says where that is.
    fn point_at(&mut self, selector: &str, text: &str) -> (Value, Value) {
        let mut place = self.evaluate(&format!(
            "(it => (it.scrollIntoView({{ block: 'nearest' }}), it.getClientRects()[0].toJSON()))(
                [...document.querySelectorAll({selector:?})].find(it => it.checkVisibility() && it.textContent.includes({text:?})))"
        ));
        let [x, y] = ["x", "y"].map(|axis| json!(place[axis].take().as_f64().unwrap() + 6.0));
        self.ask("Input.dispatchMouseEvent", json!({ "type": "mouseMoved", "x": x, "y": y }));
        (x, y)
    }

    fn click(&mut self, selector: &str, text: &str) {
        let (x, y) = self.point_at(selector, text);
        for kind in ["mousePressed", "mouseReleased"] {
            self.ask(
                "Input.dispatchMouseEvent",
                json!({ "type": kind, "x": x, "y": y, "button": "left", "clickCount": 1 }),
            );
        }
    }
}

impl Drop for Browser {
    /// Chromium exits when its pipe closes.
    fn drop(&mut self) {
        drop(self.process.stdin.take());
        _ = self.process.wait();
    }
}
