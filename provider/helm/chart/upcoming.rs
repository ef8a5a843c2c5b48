//! Where `helm template` cannot foresee an upgrade: the number of the revision, and what is random.

use serde_json::Value;

use crate::{
    helm::{Chart, actions},
    process,
};

const REVISION: &str = ".Release.Revision";
/// The template functions that give another result each time.
const RANDOM: &str = "bcrypt encryptAES genCA genCAWithKey genPrivateKey genSelfSignedCert genSelfSignedCertWithKey \
    genSignedCert genSignedCertWithKey htpasswd now randAlpha randAlphaNum randAscii randBytes randInt randNumeric \
    shuffle uuidv4";

/// A copy of the chart with the number written into its templates. `helm template` always says 1.
pub fn at_revision(chart: &Chart, revision: u64) -> Result<Chart, process::Error> {
    let (mut files, mut is_edited) = (chart.files()?, false);
    for file in files.iter_mut().filter(|file| file.path_in_its_chart().starts_with("templates/")) {
        if let Some(text) = str::from_utf8(&file.content).ok().filter(|text| text.contains(REVISION)) {
            (file.content, is_edited) = (numbered(text, revision).into_bytes(), true);
        }
    }
    if is_edited { chart.with_files(&files) } else { Ok(chart.clone()) }
}

/// Whether two renderings with these values could differ.
pub fn may_be_random(chart: &Chart, values: &Value) -> Result<bool, process::Error> {
    let is_random = |text: &str| RANDOM.split(' ').any(|function| actions::may_call(text, function));
    Ok(is_random(&values.to_string())
        || chart.files()?.iter().any(|file| str::from_utf8(&file.content).is_ok_and(is_random)))
}

fn numbered(template: &str, revision: u64) -> String {
    let mut edited = template.to_owned();
    for name in actions::names(template).into_iter().rev() {
        if template[name.clone()].ends_with(REVISION) && !template[..name.start].ends_with(')') {
            edited.replace_range(name, &revision.to_string());
        }
    }
    edited
}
