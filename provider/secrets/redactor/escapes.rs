//! The escapes that Go, JSON, YAML, URLs and HTML put into text. Each is read wherever it stands, since a message
//! quotes fragments that no parser would take.

/// Reads the escape at the start of a text, appends what it stands for, and returns its length.
pub type Escape = fn(&[u8], &mut Vec<u8>) -> Option<usize>;

/// Each with the bytes that it can start with.
pub const ESCAPES: [(&[u8], Escape); 5] =
    [(b"\\", backslash), (b"%", percent), (b"&", entity), (b"'", single_quote), (b"\r\n", line_break)];

const LETTERS: [(u8, char); 13] = [
    (b'0', '\0'),
    (b'a', '\u{7}'),
    (b'b', '\u{8}'),
    (b't', '\t'),
    (b'n', '\n'),
    (b'v', '\u{b}'),
    (b'f', '\u{c}'),
    (b'r', '\r'),
    (b'e', '\u{1b}'),
    (b'N', '\u{85}'),
    (b'_', '\u{a0}'),
    (b'L', '\u{2028}'),
    (b'P', '\u{2029}'),
];
const ENTITIES: [(&str, char); 6] =
    [("amp", '&'), ("lt", '<'), ("gt", '>'), ("quot", '"'), ("apos", '\''), ("nbsp", '\u{a0}')];
const LONGEST_ENTITY: usize = 10;

fn backslash(text: &[u8], out: &mut Vec<u8>) -> Option<usize> {
    let hex = |start: usize, digits: usize| number(text.get(start..start + digits)?, 16);
    let (character, length) = match *text.get(1)? {
        b'x' => (char::from_u32(hex(2, 2)?)?, 4),
        b'U' => (char::from_u32(hex(2, 8)?)?, 10),
        // Rust's spelling, in our own messages.
        b'u' if text.get(2) == Some(&b'{') => {
            let digits = text.iter().skip(3).take(7).position(|byte| *byte == b'}')?;
            (char::from_u32(hex(3, digits)?)?, digits + 4)
        }
        b'u' => match char::from_u32(hex(2, 4)?) {
            Some(character) => (character, 6),
            None => (char::decode_utf16([hex(2, 4)? as u16, hex(8, 4)? as u16]).next()?.ok()?, 12),
        },
        b'\r' | b'\n' => return Some(1 + line_break(&text[1..], out)?),
        letter => match LETTERS.iter().find(|it| it.0 == letter) {
            Some((_, character)) => (*character, 2),
            None if letter.is_ascii_punctuation() || letter == b' ' => (letter.into(), 2),
            None => return None,
        },
    };
    push(character, out);
    Some(length)
}

fn percent(text: &[u8], out: &mut Vec<u8>) -> Option<usize> {
    out.push(number(text.get(1..3)?, 16)? as u8);
    Some(3)
}

fn entity(text: &[u8], out: &mut Vec<u8>) -> Option<usize> {
    let end = text.iter().take(LONGEST_ENTITY).position(|byte| *byte == b';')?;
    let character = match text.get(1..end)? {
        [b'#', b'x' | b'X', digits @ ..] => char::from_u32(number(digits, 16)?)?,
        [b'#', digits @ ..] => char::from_u32(number(digits, 10)?)?,
        name => ENTITIES.iter().find(|it| it.0.as_bytes() == name)?.1,
    };
    push(character, out);
    Some(end + 1)
}

/// Inside single quotes, in a shell and in YAML.
fn single_quote(text: &[u8], out: &mut Vec<u8>) -> Option<usize> {
    let spelling = [&br"'\''"[..], b"''"].into_iter().find(|it| text.starts_with(it))?;
    out.push(b'\'');
    Some(spelling.len())
}

/// One that wrapping put into a word, with the indentation after it.
fn line_break(text: &[u8], _: &mut Vec<u8>) -> Option<usize> {
    Some(text.len() - text.trim_ascii_start().len())
}

fn number(digits: &[u8], radix: u32) -> Option<u32> {
    u32::from_str_radix(str::from_utf8(digits).ok().filter(|it| !it.starts_with('+'))?, radix).ok()
}

fn push(character: char, out: &mut Vec<u8>) {
    out.extend(character.encode_utf8(&mut [0; 4]).as_bytes());
}
