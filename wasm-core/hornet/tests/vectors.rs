//! Keeps the published vectors equal to what this crate does. `WRITE_VECTORS=1` writes them anew.

mod fixtures;

use fixtures::*;
use hex::encode;
use postern_hornet::*;
use serde_json::{Value, json};

fn describe(name: &str, now: u32, trace: &Trace) -> Value {
    let hop = |place: usize| {
        let (relay, output) = (trace.relays[place], &trace.packets[place + 1]);
        let mut hop = match &trace.outcomes[place] {
            Outcome::Forward(next) => json!({ "outcome": "forward", "next": encode(next) }),
            Outcome::Rendezvous(next) => json!({ "outcome": "rendezvous", "next": encode(next) }),
            Outcome::Deliver(channel) => {
                let message = encode(channel.open(&trace.payload()).unwrap());
                json!({ "outcome": "deliver", "channel": encode(channel.id()), "message": message })
            }
        };
        hop["seed"] = encode(secret_of(relay).seed()).into();
        hop["output-blake3"] = encode(blake3::hash(output).as_bytes()).into();
        hop
    };
    let hops: Vec<_> = (0..trace.relays.len()).map(hop).collect();
    json!({ "name": name, "day": TODAY, "now": now, "packet": encode(trace.packets[0]), "hops": hops })
}

fn vectors() -> Value {
    let mut network = Network::new();
    let mut journeys = Vec::new();
    let before_midnight = (u32::from(TODAY) + 1) * 86_400 - 60;
    let paths: [(&str, u32, &[u8], &[u8]); 3] = [
        ("1 hop", NOW, &[1], &[2]),
        ("7 hops", NOW, &[1, 2, 3, 4, 5, 6, 7], &[8, 9, 10, 11, 12, 13, 14]),
        ("3 hops, ending after midnight", before_midnight, &[1, 2, 3], &[4, 5, 1]),
    ];
    for (name, now, out, back) in paths {
        network.now = now;
        let (session, setup) = network.open(out, back);
        let request = network.request(&session, b"a request");
        let forward = network.transmit(1, request).unwrap();
        let reply = network.reply(&session, forward.channel(), b"a reply");
        let backward = network.transmit(back[0], reply).unwrap();
        let nested = session.send(&[7; PAYLOAD_BYTES], Some(session.address()), &mut network.rng);
        let nested = network.transmit(1, nested).unwrap();
        for (kind, trace) in
            [("set-up", setup), ("out", forward), ("back", backward), ("nested", nested)]
        {
            journeys.push(describe(&format!("{kind}, {name}"), now, &trace));
        }
    }
    let secret = secret_of(1);
    let keys = json!({
        "seed": encode(secret.seed()),
        "setup-key": encode(secret.setup_key()),
        "next-seed": encode(secret.next().seed()),
    });
    json!({ "secret": keys, "journeys": journeys })
}

#[test]
fn the_published_vectors_are_current() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/vectors/hops.json");
    if std::env::var_os("WRITE_VECTORS").is_some() {
        std::fs::write(path, format!("{:#}\n", vectors())).unwrap();
    }
    let published: Value = serde_json::from_str(&std::fs::read_to_string(path).unwrap()).unwrap();
    assert!(published == vectors());
}
