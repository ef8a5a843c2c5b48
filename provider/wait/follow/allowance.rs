//! How much of a log is shown before it counts as a flood.

use std::time::Duration;

/// In lines. A long one counts as several.
const BURST: f64 = 2000.0;
const PER_SECOND: f64 = 50.0;
const BYTES_PER_LINE: usize = 128;

#[derive(Default)]
pub struct Allowance {
    spent: f64,
    at: Duration,
}

impl Allowance {
    pub fn take(&mut self, bytes: usize, now: Duration) -> bool {
        self.spent = (self.spent - now.saturating_sub(self.at).as_secs_f64() * PER_SECOND).max(0.0);
        self.at = now;
        let cost = (1 + bytes / BYTES_PER_LINE) as f64;
        let is_allowed = self.spent + cost <= BURST;
        self.spent += if is_allowed { cost } else { 0.0 };
        is_allowed
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_burst_is_shown_whole_and_a_flood_at_a_steady_rate() {
        let mut allowance = Allowance::default();
        let mut shown =
            |bytes, second| (0..9000).take_while(|_| allowance.take(bytes, Duration::from_secs(second))).count();
        assert_eq!([shown(80, 0), shown(80, 1), shown(600, 2), shown(80, 999)], [2000, 50, 10, 2000]);
    }
}
