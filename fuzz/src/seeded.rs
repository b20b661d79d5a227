//! Inputs made from a seed, for runs without a fuzzer.
//!
//! Uniform bytes make every script alike: it has a little of each deed, no two sizes are equal, and faults are so
//! frequent that they excuse most turns. Bugs need the opposite, such as ten images in a row or two steps of the same
//! size. So each seed picks a few deeds, spells them with a few byte values, and repeats them.

use arbitrary::{Arbitrary, Unstructured};

/// More than any setup or deed takes.
const PIECE_BYTES: usize = 64;
/// How many byte values a script's deeds are spelled with. The last is all of them.
const ALPHABETS: [usize; 4] = [5, 8, 16, 256];
/// How many different deeds a script has.
const REPERTOIRES: [usize; 5] = [3, 5, 8, 16, 64];
/// How often a deed is done in a row.
const RUNS: [usize; 8] = [1, 1, 1, 1, 1, 2, 3, 10];

/// SplitMix64.
struct Dice(u64);

impl Dice {
    fn new(seed: u64) -> Self {
        Self(seed << 32)
    }

    fn roll(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(1);
        let mut word = self.0.wrapping_mul(0x9E37_79B9_7F4A_7C15);
        word = (word ^ word >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        word = (word ^ word >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
        word ^ word >> 31
    }

    fn pick<'a, T>(&mut self, choices: &'a [T]) -> &'a T {
        &choices[(self.roll() % choices.len() as u64) as usize]
    }

    /// The bytes of one `T`.
    fn spell<T: for<'a> Arbitrary<'a>>(&mut self, alphabet: &[u8]) -> Vec<u8> {
        let mut bytes = Vec::from_iter((0..PIECE_BYTES).map(|_| *self.pick(alphabet)));
        let mut rest = Unstructured::new(&bytes);
        rest.arbitrary::<T>().unwrap();
        assert!(!rest.is_empty(), "a piece takes too many bytes");
        bytes.truncate(PIECE_BYTES - rest.len());
        bytes
    }
}

/// Uniform bytes, the same for the same seed.
pub fn noise(seed: u64, length: usize) -> Vec<u8> {
    let mut dice = Dice::new(seed);
    let words = std::iter::repeat_with(|| dice.roll().to_le_bytes());
    words.flatten().take(length).collect()
}

/// The setup that `bytes` begin with, and the deeds that follow it.
pub(crate) fn read<'a, Setup, Deed>(bytes: &'a [u8], most_deeds: usize) -> (Setup, Vec<Deed>)
where
    Setup: Arbitrary<'a> + Default,
    Deed: Arbitrary<'a>,
{
    let mut bytes = Unstructured::new(bytes);
    let setup = bytes.arbitrary().unwrap_or_default();
    let deed = || (!bytes.is_empty()).then(|| bytes.arbitrary().ok())?;
    (setup, std::iter::from_fn(deed).take(most_deeds).collect())
}

/// The bytes of a script, piece by piece.
#[derive(Clone)]
pub struct Seeded {
    setup: Vec<u8>,
    deeds: Vec<Vec<u8>>,
}

impl Seeded {
    pub fn new<Setup, Deed>(seed: u64, length: usize) -> Self
    where
        Setup: for<'a> Arbitrary<'a>,
        Deed: for<'a> Arbitrary<'a>,
    {
        let mut dice = Dice::new(seed);
        let all = Vec::from_iter(0..=u8::MAX);
        let setup = dice.spell::<Setup>(&all);
        let alphabet = match *dice.pick(&ALPHABETS) {
            256 => all,
            // Zero is the usual case of everything, and the highest values are the rare ones.
            size => {
                let mut alphabet = vec![0, *dice.pick(&all[224..])];
                alphabet.resize_with(size, || *dice.pick(&all));
                alphabet
            }
        };
        let size = *dice.pick(&REPERTOIRES);
        let repertoire = Vec::from_iter((0..size).map(|_| dice.spell::<Deed>(&alphabet)));
        let run = || vec![dice.pick(&repertoire).clone(); *dice.pick(&RUNS)];
        let deeds = std::iter::repeat_with(run).flatten().take(length).collect();
        Self { setup, deeds }
    }

    pub fn bytes(&self) -> Vec<u8> {
        [self.setup.clone(), self.deeds.concat()].concat()
    }

    /// Leaves out every deed that the script `still_fails` without.
    pub fn shrunk(mut self, still_fails: impl Fn(&[u8]) -> bool) -> Self {
        for nth in (0..self.deeds.len()).rev() {
            let mut shorter = self.clone();
            shorter.deeds.remove(nth);
            if still_fails(&shorter.bytes()) {
                self = shorter;
            }
        }
        self
    }
}
