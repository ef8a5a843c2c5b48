use serde_json::json;

use super::*;
use crate::{property::value::secret, register::journal::Journal};

struct Process {
    shared: Arc<SharedSecrets>,
    journal: Journal,
}

fn start(address: &str, process: u32) -> Process {
    // Their ages differ.
    std::thread::sleep(std::time::Duration::from_millis(2));
    let journal = Journal::open(address).unwrap();
    let shared = SharedSecrets::new(Some(Ok(journal.directories.clone())), Redactor::default());
    Process { shared: SharedSecrets { process, ..shared }.into(), journal }
}

fn run<const N: usize>() -> (String, [Process; N]) {
    let address = format!("127.0.0.1:{}", rand::random::<u64>());
    let processes = std::array::from_fn(|process| start(&address, process as u32));
    (address, processes)
}

impl Process {
    fn offer(&self, text: &str) {
        self.shared.secrets.add(text);
        self.shared.offer(&json!({"a": secret(text.into())}));
    }

    /// With whether all were heard.
    async fn mask(&self, text: &str) -> (String, bool) {
        let fetched = self.shared.fetch(|| Outgoing::texts([text])).await;
        (self.shared.secrets.mask(text), fetched.is_ok())
    }
}

#[tokio::test]
async fn one_process_collects_and_the_others_learn_only_what_is_in_their_text() {
    let (_, all) = run::<5>();
    let words = ["walrus", "hunter2", "swordfish", "tangerine"];
    all[1..].iter().zip(words).for_each(|(process, word)| process.offer(word));
    for process in &all {
        assert_eq!(process.mask("walrus hunter2 tangerine").await, ("[secret] [secret] [secret]".into(), true));
    }
    let collects: Vec<_> = all.iter().map(|it| !it.shared.collection.try_lock().unwrap().hashes.is_empty()).collect();
    assert_eq!(collects, [false, true, false, false, false]);
    assert_eq!(all[0].shared.secrets.mask("swordfish"), "swordfish");

    for (offerer, late) in [(0, "marmalade"), (1, "porcupine"), (4, "artichoke")] {
        all[offerer].offer(late);
        for process in &all {
            assert_eq!(process.mask(late).await, ("[secret]".into(), true));
        }
    }
    let notice = std::fs::read_to_string(all[4].journal.directories.own().join(NOTICE)).unwrap();
    assert_eq!(notice.split_once('\n').unwrap().1, "..");
}

#[tokio::test]
async fn when_the_collector_has_gone_the_rest_are_masked_and_the_loss_is_told() {
    let (_, [first, second, third, reader]) = run();
    [(&first, "walrus"), (&second, "hunter2"), (&third, "swordfish")].iter().for_each(|(it, word)| it.offer(word));
    assert_eq!(reader.mask("swordfish").await, ("[secret]".into(), true));
    // What has been collected outlasts its process.
    drop(third);
    assert_eq!(second.mask("swordfish").await, ("[secret]".into(), true));
    drop(first);
    assert_eq!(reader.mask("hunter2").await, ("[secret]".into(), false));
    assert!(!second.mask("all is well").await.1);
}

#[tokio::test]
async fn a_process_that_is_configured_anew_does_not_miss_its_own_secrets() {
    let (address, [before, other]) = run();
    before.offer("walrus");
    other.offer("hunter2");
    let after = start(&address, before.shared.process);
    drop(before);
    assert_eq!(after.mask("hunter2").await, ("[secret]".into(), true));
}

#[tokio::test]
async fn what_could_pass_for_a_count_is_fetched_ahead() {
    let (address, [reader, writer]) = run();
    writer.offer("hunter2");
    reader.shared.fetch_short().await;
    assert!(reader.shared.secrets.is_empty());
    for (process, short) in [(2, "42"), (3, "007")] {
        writer.offer(short);
        for shared in [&reader.shared, &start(&address, process).shared] {
            shared.fetch_short().await;
            assert_eq!(shared.secrets.mask(&format!("size: {short}, hunter2")), "size: [secret], hunter2");
        }
    }
}
