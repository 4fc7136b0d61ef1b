//! Packets that are altered, replayed or late.

mod fixtures;

use fixtures::*;
use postern_hornet::*;

const OUT: [u8; 3] = [1, 2, 3];
const BACK: [u8; 3] = [4, 5, 6];
/// In a set-up: the forwarding segments that it has collected.
const COLLECTION: std::ops::Range<usize> = 260..708;
const HEADER_BACK_END: usize = 468;

fn flipped(mut packet: Packet, at: usize) -> Packet {
    packet[at] ^= 1 << (at % 8);
    packet
}

/// A session, and a packet of it on its way out and on its way back.
fn traffic(network: &mut Network) -> (Session, Packet, Packet) {
    let (session, _) = network.open(&OUT, &BACK);
    let first = network.request(&session, b"");
    let going = network.carry(1, first).unwrap();
    let reply = network.reply(&session, going.channel(), b"reply");
    let request = network.request(&session, b"request");
    (session, request, reply)
}

#[test]
fn going_out_the_next_relay_drops_a_change_to_header_segment_or_payload() {
    let mut network = Network::new();
    let (_, mut packet, _) = traffic(&mut network);
    for relay in OUT {
        for at in 0..PACKET_BYTES {
            let error = network.process(relay, &mut flipped(packet, at)).err();
            assert!(error.is_some_and(|error| at < 4 || error == Error::Altered), "{relay}, {at}");
        }
        // The forgeries have not used up the genuine packet's place in the filter.
        network.process(relay, &mut packet).unwrap();
    }
}

#[test]
fn coming_back_the_next_relay_drops_a_change_to_header_or_segment() {
    let mut network = Network::new();
    let (_, _, mut packet) = traffic(&mut network);
    for relay in BACK {
        for at in (0..NONCE.start).chain(NONCE.end..HEADER_BACK_END) {
            assert!(network.process(relay, &mut flipped(packet, at)).is_err(), "{relay}, {at}");
        }
        network.process(relay, &mut packet).unwrap();
    }
}

#[test]
fn coming_back_a_changed_payload_is_garbled_whole_and_the_source_drops_it() {
    let mut network = Network::new();
    let (session, request, _) = traffic(&mut network);
    let going = network.carry(1, request).unwrap();
    for at in NONCE.chain(PAYLOAD_START..PACKET_BYTES) {
        let mut packet = network.reply(&session, going.channel(), b"");
        let sent = packet[PAYLOAD_START..].to_vec();
        network.process(4, &mut packet).unwrap();
        let arrived = session.receive(network.carry(5, flipped(packet, at)).unwrap().last());
        assert_eq!(session.channel().open(&arrived).err(), Some(Error::Altered));
        assert!(arrived.iter().zip(sent).filter(|(a, b)| *a == b).count() < 24, "{at}");
    }
}

#[test]
fn coming_back_a_mark_in_the_padding_leaves_no_trace() {
    let mut network = Network::new();
    let (_, _, mut packet) = traffic(&mut network);
    let mut marked = packet;
    marked[HEADER_BACK_END..PAYLOAD_START].fill(0x55);
    network.process(4, &mut packet).unwrap();
    network.restart();
    network.process(4, &mut marked).unwrap();
    assert_eq!(marked, packet);
}

#[test]
fn a_changed_set_up_is_dropped_by_the_next_relay_or_else_by_its_source() {
    let mut network = Network::new();
    // The first and last bytes of each field, and a stride through the rest.
    let edges = [0, 1, 2, 3, 4, 35, 36, 51, 52, 67, 259, 260, 707, 708, PACKET_BYTES - 1];
    for at in edges.into_iter().chain((0..PACKET_BYTES).step_by(47)) {
        for (hops_before, relay) in [(1, 2), (4, 5)] {
            let (setup, mut packet) = network.begin(&OUT, &BACK).unwrap();
            for earlier in 1..=hops_before {
                network.process(earlier, &mut packet).unwrap();
            }
            let is_out = OUT.contains(&relay);
            if COLLECTION.contains(&at) || (!is_out && at >= COLLECTION.end) {
                let answer = network.carry(relay, flipped(packet, at)).unwrap().last();
                // The next hop pushes the last slot off the end, unread.
                let is_pushed_off = (COLLECTION.end - 64..COLLECTION.end).contains(&at);
                assert_eq!(setup.finish(&answer, &mut network.rng).is_ok(), is_pushed_off, "{at}");
            } else {
                assert!(network.process(relay, &mut flipped(packet, at)).is_err(), "{relay}, {at}");
            }
        }
    }
}

#[test]
fn each_kind_of_packet_passes_a_relay_once() {
    let mut network = Network::new();
    let (_, setup) = network.open(&OUT, &BACK);
    let (_, request, reply) = traffic(&mut network);
    let (going, coming) = (network.carry(1, request).unwrap(), network.carry(4, reply).unwrap());
    network.now += 599;
    for journey in [setup, going, coming] {
        for (relay, mut packet) in journey.relays.into_iter().zip(journey.packets) {
            assert_eq!(network.process(relay, &mut packet).err(), Some(Error::Replayed));
        }
    }
}

#[test]
fn a_session_ends_at_its_expiry_even_if_the_clock_is_then_set_back() {
    let mut network = Network::new();
    let expiry = Expiry::starting(NOW).seconds();
    assert_eq!((expiry - NOW, Expiry::starting(NOW + 299).seconds()), (900, expiry));
    let (session, request, reply) = traffic(&mut network);
    let (_, setup) = network.begin(&OUT, &BACK).unwrap();

    network.now = expiry - 1;
    let last = network.request(&session, b"");
    network.carry(1, last).unwrap();
    for now in [expiry, NOW] {
        network.now = now;
        for (relay, mut packet) in [(1, setup), (1, request), (4, reply)] {
            assert_eq!(network.process(relay, &mut packet).err(), Some(Error::Expired));
        }
    }
}

#[test]
fn no_session_is_made_for_more_than_twenty_minutes() {
    for (ahead, outcome) in [(300, None), (600, Some(Error::Expired))] {
        let mut network = Network::new();
        network.now = NOW + ahead;
        let (_, packet) = network.begin(&OUT, &BACK).unwrap();
        network.now = NOW;
        assert_eq!(network.carry(1, packet).err(), outcome);
    }
}

#[test]
fn points_of_small_order_are_refused() {
    let mut network = Network::new();
    let (_, mut packet) = network.begin(&OUT, &BACK).unwrap();
    packet[4..36].fill(0);
    assert_eq!(network.process(1, &mut packet).err(), Some(Error::WeakKey));

    let (path, rng) = ([Hop { id: [1; 12], key: [0; 32] }], &mut network.rng);
    let setup = Setup::new(&path, &path, SOURCE, Expiry::starting(NOW), rng);
    assert_eq!(setup.err(), Some(Error::WeakKey));
    assert!(Channel::call(&[0; 32], rng).is_err() && Callee::new(rng).answer(&[0; 32]).is_err());
}
