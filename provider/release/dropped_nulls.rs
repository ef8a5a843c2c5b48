//! Before 4.30 the Go provider dropped the nulls and empty lists in a Release's values, unless `allowNullValues` was set.
//!
//! A null removes a default of the chart, so such a release goes on without them until the program sets that input.
//! So does every release of a program with such an SDK, unless it has had nulls applied.

use serde_json::Value;

use super::{
    Error,
    history::storage::Storage,
    spec::{CHECKSUM, CHECKSUM_PREFIX},
};
use crate::{
    arguments::Arguments,
    call::Call,
    helm::chart::values::{self, without_nulls},
    object::json::text,
    property::Properties,
    provider::Provider,
};

/// The checked input that remembers it under a newer SDK. The Go provider would take it for a change.
pub const DROPS_NULLS: &str = "__dropsNulls";

/// `checked` has the merged values. `news` are the program's own inputs.
pub async fn keep_dropping(
    provider: &Provider,
    call: &Call,
    (olds, news): (&Properties, &Properties),
    checked: &mut Properties,
) -> Result<(), Error> {
    let old = olds.clone().into_plain();
    let has_nulls = checked.0.get("values").is_some_and(|values| without_nulls(values) != *values);
    let (is_decided, is_old_sdk) = (old[DROPS_NULLS] == true, provider.settings.drops_nulls);
    let is_by_sdk = is_old_sdk && without_nulls(&old["values"]) == old["values"];
    let may_be_of_go = !olds.is_empty() && !text(&old[CHECKSUM]).starts_with(CHECKSUM_PREFIX);
    if !has_nulls
        || checked.get("allowNullValues") == Some(&Value::Bool(true))
        || !(is_decided || is_by_sdk || may_be_of_go)
    {
        return Ok(());
    }
    // A null in `values` did not hide what a file says.
    let mut given = news.clone();
    given.0.entry("values").and_modify(|values| *values = without_nulls(values));
    let merged = values::merge(&Arguments::new(given), &provider.environment, &call.reporter).await?;
    if is_decided
        || is_by_sdk
        || without_nulls(&merged.plain) == old["values"] && was_deployed_by_go(provider, call, &old).await
    {
        checked.0.insert("values".into(), without_nulls(&merged.wrapped()));
        checked.0.extend((!is_old_sdk).then(|| (DROPS_NULLS.to_owned(), true.into())));
        call.reporter.warn(
            "Nulls and empty lists in this release's values are left out, as the Go provider before 4.30 left them out. Set \
             `allowNullValues` to apply them in place of the chart's defaults.",
        );
    }
    Ok(())
}

/// Otherwise the program has just added the nulls. In doubt it was, since that changes nothing.
async fn was_deployed_by_go(provider: &Provider, call: &Call, old: &Value) -> bool {
    let Ok(storage) = Storage::new(provider, call, text(&old["namespace"]), text(&old["name"])) else { return true };
    // The `helm` program writes under its own name, and so do we.
    let is_by_go = |holders: Vec<_>| holders.last().is_some_and(|it| crate::ownership::is_written_by_pulumi(it, None));
    storage.is_in_database() || storage.holders().await.map_or(true, is_by_go)
}
