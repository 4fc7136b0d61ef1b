//! Tor's document format: lines of a keyword and its arguments, some followed by a base64 block.

use crate::Error;
use data_encoding::{BASE64, BASE64_NOPAD};
use std::str::FromStr;

const COLUMNS: usize = 64;

pub struct Item<'a> {
    pub keyword: &'a str,
    pub arguments: Vec<&'a str>,
    block: Option<Vec<u8>>,
}

/// An item that was asked for by name, so that errors can give that name.
pub struct Field<'a> {
    item: &'a Item<'a>,
    name: &'static str,
}

pub fn parse<'a>(text: &'a str, name: &'static str) -> Result<Vec<Item<'a>>, Error> {
    let mut items: Vec<Item> = Vec::new();
    let mut lines = text.lines();
    while let Some(line) = lines.next() {
        if let Some(label) = line.strip_prefix("-----BEGIN ") {
            let owner = items.last_mut().filter(|item| item.block.is_none());
            let block = read_block(&mut lines, label).ok_or(Error::Malformed(name))?;
            owner.ok_or(Error::Malformed(name))?.block = Some(block);
            continue;
        }
        let mut words = line.split_ascii_whitespace();
        if let Some(keyword) = words.next() {
            items.push(Item { keyword, arguments: words.collect(), block: None });
        }
    }
    Ok(items)
}

fn read_block<'a>(lines: &mut impl Iterator<Item = &'a str>, label: &str) -> Option<Vec<u8>> {
    let mut encoded = String::new();
    loop {
        let line = lines.next()?;
        match line.strip_prefix("-----END ") {
            Some(end) => return base64(&encoded).filter(|_| end == label),
            None => encoded.push_str(line),
        }
    }
}

/// tor pads some values and not others.
fn base64(text: &str) -> Option<Vec<u8>> {
    BASE64_NOPAD.decode(text.trim_end_matches('=').as_bytes()).ok()
}

pub fn format_block(label: &str, bytes: &[u8]) -> String {
    let mut block = format!("-----BEGIN {label}-----\n");
    for line in bytes.chunks(COLUMNS / 4 * 3) {
        BASE64.encode_append(line, &mut block);
        block.push('\n');
    }
    block + &format!("-----END {label}-----\n")
}

/// The items whose line starts with the words of `name`, such as `onion-key ntor`.
pub fn all<'a>(items: &'a [Item<'a>], name: &'static str) -> impl Iterator<Item = Field<'a>> {
    let (keyword, kind) =
        name.split_once(' ').map_or((name, None), |(keyword, kind)| (keyword, Some(kind)));
    items
        .iter()
        .filter(move |item| {
            item.keyword == keyword && (kind.is_none() || kind == item.arguments.first().copied())
        })
        .map(move |item| Field { item, name })
}

pub fn optional<'a>(items: &'a [Item<'a>], name: &'static str) -> Result<Option<Field<'a>>, Error> {
    let mut found = all(items, name);
    match (found.next(), found.next()) {
        (first, None) => Ok(first),
        _ => Err(Error::Malformed(name)),
    }
}

pub fn one<'a>(items: &'a [Item<'a>], name: &'static str) -> Result<Field<'a>, Error> {
    optional(items, name)?.ok_or(Error::Malformed(name))
}

impl<'a> Field<'a> {
    pub fn malformed(&self) -> Error {
        Error::Malformed(self.name)
    }

    pub fn argument_count(&self) -> usize {
        self.item.arguments.len()
    }

    pub fn text(&self, position: usize) -> Result<&'a str, Error> {
        self.item.arguments.get(position).copied().ok_or(self.malformed())
    }

    pub fn number<Number: FromStr>(&self, position: usize) -> Result<Number, Error> {
        self.text(position)?.parse().map_err(|_| self.malformed())
    }

    /// A base64 argument, as a `Vec` or as an array of the length that it must have.
    pub fn bytes<Bytes: TryFrom<Vec<u8>>>(&self, position: usize) -> Result<Bytes, Error> {
        base64(self.text(position)?).and_then(|bytes| bytes.try_into().ok()).ok_or(self.malformed())
    }

    pub fn block(&self) -> Result<&'a [u8], Error> {
        self.item.block.as_deref().ok_or(self.malformed())
    }
}
