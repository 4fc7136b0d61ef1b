//! Sessions whose packets arrive unchanged.

mod fixtures;

use fixtures::*;
use postern_hornet::*;
use std::collections::HashSet;

/// Past the common header, no six bytes in a row are on two links, at any offset, or twice on one.
fn assert_nothing_shared<'a>(packets: impl IntoIterator<Item = &'a Packet>) {
    let mut seen = HashSet::new();
    for (link, packet) in packets.into_iter().enumerate() {
        assert!(packet[4..].windows(6).all(|run| seen.insert(run)), "link {link}");
    }
}

#[test]
fn every_pair_of_path_lengths_works_and_shares_no_bytes_between_links() {
    let mut network = Network::new();
    for (out_length, back_length) in (1..=7).flat_map(|out| (1..=7).map(move |back| (out, back))) {
        let (out, back) = (Vec::from_iter(1..=out_length), Vec::from_iter(8..8 + back_length));
        let (session, setup) = network.open(&out, &back);
        assert_eq!(setup.relays, [&out[..], &back].concat());

        let request = network.request(&session, b"there");
        let forward = network.transmit(1, request).unwrap();
        assert_eq!(forward.relays, out);
        assert!(forward.channel().open(&forward.payload()).unwrap().starts_with(b"there\0"));

        let reply = network.reply(&session, forward.channel(), b"and back");
        let backward = network.transmit(8, reply).unwrap();
        assert_eq!(backward.relays, back);
        let message = session.channel().open(&session.receive(backward.last())).unwrap();
        assert!(message.starts_with(b"and back\0"));

        let on_links = &forward.packets[..out.len()];
        assert_nothing_shared(setup.packets.iter().chain(on_links).chain(&backward.packets));
    }
}

#[test]
fn paths_are_of_one_to_seven_relays() {
    let mut network = Network::new();
    for (out, back) in [(&[][..], &[1][..]), (&[1], &[]), (&[1; 8], &[1]), (&[1], &[1; 8])] {
        assert_eq!(network.begin(out, back).err(), Some(Error::PathLength));
    }
}

#[test]
fn two_sessions_meet_at_a_rendezvous_that_cannot_read_them() {
    let mut network = Network::new();
    let (caller, _) = network.open(&[1, 2, 3], &[4, 1]);
    let (hidden, _) = network.open(&[5, 6, 7, 8, 9, 10, 3], &[11, 10, 9, 8, 7, 6, 5]);
    let callee = Callee::new(&mut network.rng);
    let call = Channel::call(&callee.public_key(), &mut network.rng).unwrap();

    let payload = call.seal(b"knock", &mut network.rng).unwrap();
    let packet = caller.send(&payload, Some(hidden.address()), &mut network.rng);
    let forward = network.transmit(1, packet).unwrap();
    assert_eq!(forward.relays, [1, 2, 3, 11, 10, 9, 8, 7, 6, 5]);
    assert!(matches!(forward.outcomes[2], Outcome::Rendezvous(_)));
    assert_nothing_shared(&forward.packets);
    let arrived = hidden.receive(forward.last());
    let answer = callee.answer(&callee.caller(&arrived)).unwrap();
    assert!(answer.open(&arrived).unwrap().starts_with(b"knock"));

    let asked = network.request(&caller, b"");
    assert!(network.transmit(1, asked).unwrap().channel().open(&arrived).is_err());
    let again = call.seal(b"knock", &mut network.rng).unwrap();
    assert!(again.windows(6).all(|run| !payload.windows(6).any(|other| other == run)));

    let payload = answer.seal(b"who is there", &mut network.rng).unwrap();
    let packet = hidden.send(&payload, Some(caller.address()), &mut network.rng);
    let backward = network.transmit(5, packet).unwrap();
    assert_eq!(backward.relays, [5, 6, 7, 8, 9, 10, 3, 4, 1]);
    assert!(call.open(&caller.receive(backward.last())).unwrap().starts_with(b"who is there"));
}

/// With one key stream for both, each hop would see the two nested headers' XOR, and how deep it lies.
#[test]
fn headers_that_nest_different_addresses_show_no_trace_of_them() {
    let mut network = Network::new();
    let (session, _) = network.open(&[1, 2, 3], &[1]);
    let [first, second] = [None, Some(&Address([0xff; ADDRESS_BYTES]))]
        .map(|nested| session.send(&[0; PAYLOAD_BYTES], nested, &mut network.rng));
    let difference: Vec<u8> = first.iter().zip(second).map(|(a, b)| a ^ b).collect();
    assert!(!difference.windows(6).any(|run| run == [0xff; 6]));
}

#[test]
fn a_session_crosses_midnight_and_the_old_secret_does_not() {
    let mut network = Network::new();
    let midnight = (u32::from(TODAY) + 1) * 86_400;
    network.now = midnight - 1;
    let (session, _) = network.open(&[1, 2], &[1]);
    network.now = midnight + 60;
    let request = network.request(&session, b"");
    network.transmit(1, request).unwrap();

    let mut node = Node::new(secret_of(1));
    assert_eq!(node.advance(midnight - 1).seed(), [1; 32]);
    let next = node.advance(midnight).clone();
    assert_eq!((next.day(), next.seed()), (TODAY + 1, secret_of(1).next().seed()));
    assert_ne!(next.setup_key(), secret_of(1).setup_key());
    assert_eq!(node.advance(NOW).day(), TODAY + 1);
}

#[test]
fn a_link_knows_its_ends_and_takes_each_message_once() {
    let rng = &mut Network::new().rng;
    let [client, relay, other] = [1, 2, 3].map(|byte| Identity([byte; 32]));
    let (handshake, hello) = client.dial(&relay.public_key(), rng).unwrap();
    assert!(other.accept(&hello, rng).is_err());
    let (mut accepted, initiator, response) = relay.accept(&hello, rng).unwrap();
    assert_eq!(initiator, client.public_key());
    assert!(client.dial(&relay.public_key(), rng).unwrap().0.finish(&response).is_err());

    let mut dialled = handshake.finish(&response).unwrap();
    let [first, second] = [(); 2].map(|()| dialled.seal(&[7; PACKET_BYTES]).unwrap());
    assert!(first.windows(6).all(|run| !second.windows(6).any(|other| other == run)));
    assert!(accepted.open(&second).is_err());
    assert_eq!(accepted.open(&first).unwrap(), [7; PACKET_BYTES]);
    assert!(accepted.open(&first).is_err());

    let mac_key = client.peer_mac_key(&relay.public_key()).unwrap();
    assert_eq!(relay.peer_mac_key(&client.public_key()).unwrap(), mac_key);
    assert_ne!(relay.peer_mac_key(&other.public_key()).unwrap(), mac_key);
}
