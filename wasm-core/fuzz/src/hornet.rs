//! What a stranger can send a relay, and what relays can send a source.

use crate::target::Target;
use postern_hornet::{DaySecret, Expiry, Hop, Identity, Node, Outcome, Packet, Session, Setup};
use postern_test_support::rng;
use std::sync::LazyLock;

pub const TARGETS: &[Target] = &[
    Target { name: "hornet-packet", samples: || packets().map(Vec::from).into(), check: packet },
    Target { name: "hornet-answer", samples: || vec![FIXTURE.answer.into()], check: answer },
    Target { name: "hornet-hello", samples: || vec![genuine_hello()], check: hello },
];

const NOW: u32 = 1_800_000_000;

struct Fixture {
    setup: Setup,
    request: Packet,
    answer: Packet,
    session: Session,
}

/// One relay is the whole of both paths.
static FIXTURE: LazyLock<Fixture> = LazyLock::new(|| {
    let path = [Hop { id: [1; 12], key: secret().setup_key() }];
    let (setup, request) =
        Setup::new(&path, &path, [2; 12], Expiry::starting(NOW), &mut rng(1)).unwrap();
    let (mut node, mut answer) = (Node::new(secret()), request);
    assert!(node.process(&mut answer, NOW).is_ok() && node.process(&mut answer, NOW).is_ok());
    Fixture { session: setup.finish(&answer, &mut rng(1)).unwrap(), setup, request, answer }
});

fn secret() -> DaySecret {
    DaySecret::new(Expiry::starting(NOW).day(), [3; 32])
}

fn packets() -> [Packet; 3] {
    let session = &FIXTURE.session;
    let back = session.address().packet(&[4; 1024], &mut rng(1)).1;
    [FIXTURE.request, session.send(&[4; 1024], None, &mut rng(1)), back]
}

/// Nothing passes twice, and nothing is delivered but what was sent.
fn packet(input: &[u8]) -> bool {
    let Ok(arrived) = Packet::try_from(input) else { return false };
    let (mut node, mut packet) = (Node::new(secret()), arrived);
    let Ok(outcome) = node.process(&mut packet, NOW) else { return false };
    assert!(node.process(&mut arrived.clone(), NOW).is_err());
    assert!(!matches!(outcome, Outcome::Deliver(_)) || arrived == packets()[1]);
    true
}

/// An altered answer gives the same session or none.
fn answer(input: &[u8]) -> bool {
    let Ok(packet) = Packet::try_from(input) else { return false };
    let Ok(session) = FIXTURE.setup.finish(&packet, &mut rng(1)) else { return false };
    assert_eq!(session.address().0, FIXTURE.session.address().0);
    assert_eq!(session.send(&[4; 1024], None, &mut rng(1)), packets()[1]);
    true
}

fn genuine_hello() -> Vec<u8> {
    Identity([5; 32]).dial(&Identity([6; 32]).public_key(), &mut rng(1)).unwrap().1
}

fn hello(input: &[u8]) -> bool {
    let accepted = Identity([6; 32]).accept(input, &mut rng(1)).is_ok();
    assert!(!accepted || input == genuine_hello());
    accepted
}
