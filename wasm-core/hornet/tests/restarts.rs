//! What a relay passes after a restart, by how much it has kept.

mod fixtures;

use fixtures::*;
use postern_hornet::*;

#[test]
fn with_its_saved_filter_it_goes_on_forwarding_and_passes_no_replay() {
    let mut network = Network::new();
    network.node(1).end_sessions([7; 32]);
    let (session, trace) = network.open(&[1, 2], &[1]);
    let request = network.request(&session, b"once");
    network.transmit(1, request).unwrap();
    let saved = network.node(1).save();

    network.restart();
    network.node(1).restore(&saved, &[], NOW).unwrap();
    for replay in [trace.packets[0], request] {
        assert_eq!(network.transmit(1, replay).err(), Some(Error::Replayed));
    }
    let fresh = network.request(&session, b"");
    assert_eq!(network.transmit(1, fresh).unwrap().relays, [1, 2]);
}

#[test]
fn with_only_the_log_of_set_ups_it_ends_old_sessions_and_takes_new_ones() {
    let mut network = Network::new();
    let saved = network.node(2).save();
    let (session, trace) = network.open(&[1, 2], &[1]);
    let last_entry = network.node(2).last_entry();
    let request = network.request(&session, b"once");
    network.transmit(1, request).unwrap();

    network.restart();
    network.node(2).restore(&saved, &[last_entry], NOW).unwrap();
    network.node(2).end_sessions([7; 32]);
    assert_eq!(network.transmit(2, trace.packets[1]).err(), Some(Error::Replayed));
    assert_eq!(network.transmit(1, request).err(), Some(Error::Altered));
    network.open(&[1, 2], &[1]);
}

#[test]
fn with_nothing_it_refuses_every_expiry_that_was_live() {
    let mut network = Network::new();
    network.node(1).refuse_live_expiries(NOW);
    for (wait, is_accepted) in [(0, false), (599, false), (600, true)] {
        network.now = NOW + wait;
        let (_, packet) = network.begin(&[1], &[2]).unwrap();
        assert_eq!(network.transmit(1, packet).is_ok(), is_accepted);
    }
}

#[test]
fn a_clock_that_was_set_back_revives_no_session_and_shuts_the_relay_only_briefly() {
    let mut network = Network::new();
    let (_, trace) = network.open(&[1, 2], &[1]);
    network.node(1).advance(NOW + 36_000);
    let saved = network.node(1).save();

    network.restart();
    network.node(1).restore(&saved, &[], NOW).unwrap();
    assert_eq!(network.transmit(1, trace.packets[0]).err(), Some(Error::Replayed));
    network.now += 600;
    network.open(&[1, 2], &[1]);
}

#[test]
fn a_saved_filter_of_the_wrong_length_is_refused() {
    let mut network = Network::new();
    network.open(&[1], &[1]);
    let saved = network.node(1).save();
    for length in [0, 35, 37, saved.len() - 1] {
        assert_eq!(network.node(2).restore(&saved[..length], &[], NOW), Err(Error::Malformed));
    }
}
