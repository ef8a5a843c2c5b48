//! Whether a chart gives another result each time.

use serde_json::Value;

use crate::{
    helm::{Chart, actions},
    process,
};

/// The template functions that give another result each time.
const RANDOM: &str = "bcrypt encryptAES genCA genCAWithKey genPrivateKey genSelfSignedCert genSelfSignedCertWithKey \
    genSignedCert genSignedCertWithKey htpasswd now randAlpha randAlphaNum randAscii randBytes randInt randNumeric \
    shuffle uuidv4";

/// Whether two renderings with these values could differ.
pub fn may_be_random(chart: &Chart, values: &Value) -> Result<bool, process::Error> {
    let is_random = |text: &str| RANDOM.split(' ').any(|function| actions::may_call(text, function));
    Ok(is_random(&values.to_string())
        || chart.files()?.iter().any(|file| str::from_utf8(&file.content).is_ok_and(is_random)))
}
