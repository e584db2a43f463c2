//! Finds where a statement ends, a line at a time, through its quotes and comments.

/// What the text so far leaves open.
#[derive(Default, PartialEq)]
pub(crate) enum Inside {
    #[default]
    Code,
    Quote {
        mark: u8,
        backslashes: bool,
    },
    /// Text that only this tag ends.
    Tagged(Vec<u8>),
    Comment {
        depth: usize,
        nests: bool,
    },
}

/// What a dialect makes of the next bytes of code.
pub(crate) enum Step {
    /// So many of them are of no interest.
    Pass(usize),
    /// So many of them open something.
    Open(Inside, usize),
    /// The rest of the line is a comment.
    Comment,
    Stop,
}

impl Inside {
    /// Follows one line, and returns where `step` says to stop. That is given the rest of the line, wherever it is code.
    #[inline]
    pub fn scan(&mut self, line: &[u8], mut step: impl FnMut(&[u8]) -> Step) -> Option<usize> {
        let mut at = 0;
        while let rest @ [_, ..] = line.get(at..)? {
            let (inside, length) = match self {
                Self::Code => match step(rest) {
                    Step::Pass(length) => {
                        at += length;
                        continue;
                    }
                    Step::Open(inside, length) => (inside, length),
                    Step::Comment => return None,
                    Step::Stop => return Some(at),
                },
                Self::Quote { mark, backslashes } => {
                    (Self::Code, closing_quote(rest, *mark, *backslashes)? + 1)
                }
                Self::Tagged(tag) => (Self::Code, memchr::memmem::find(rest, tag)? + tag.len()),
                &mut Self::Comment { depth, nests } => match rest {
                    [b'*', b'/', ..] if depth == 1 => (Self::Code, 2),
                    [b'*', b'/', ..] => (
                        Self::Comment {
                            depth: depth - 1,
                            nests,
                        },
                        2,
                    ),
                    [b'/', b'*', ..] if nests => (
                        Self::Comment {
                            depth: depth + 1,
                            nests,
                        },
                        2,
                    ),
                    _ => (Self::Comment { depth, nests }, 1),
                },
            };
            *self = inside;
            at += length;
        }
        None
    }
}

/// Where the quote ends that `bytes` are inside of. Two marks stand for one.
#[inline]
pub(crate) fn closing_quote(bytes: &[u8], mark: u8, backslashes: bool) -> Option<usize> {
    let escape = if backslashes { b'\\' } else { mark };
    let mut at = 0;
    loop {
        at += memchr::memchr2(mark, escape, bytes.get(at..)?)?;
        if bytes[at] == mark && bytes.get(at + 1) != Some(&mark) {
            return Some(at);
        }
        at += 2;
    }
}
