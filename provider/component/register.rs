//! Registers children, each as soon as those that it depends on are done.

use futures::{StreamExt, stream::FuturesUnordered};

use serde_json::Value;

use super::{Child, Error};

#[derive(Clone, Debug, Default)]
pub struct Registered {
    pub urn: String,
    /// Empty while it is unknown.
    pub id: String,
}

/// The engine, as a component sees it.
pub trait Monitor: Sync {
    /// Whether the program gives the component an alias of this type.
    fn was_of_type(&self, token: &str) -> bool;

    /// The component's own outputs, as an earlier update set them.
    fn outputs(&self) -> impl Future<Output = Result<Value, Error>> + Send;

    /// Adds to what is to be registered as its outputs.
    fn set_outputs(&self, outputs: Value);

    /// The engine takes this for the component's end, and runs its `afterCreate` hooks. Only the first call counts.
    fn register_outputs(&self) -> impl Future<Output = Result<(), Error>> + Send;

    /// Answers once the child's step is over, its wait included. `dependencies` are URNs.
    fn register(
        &self,
        child: Child,
        dependencies: Vec<String>,
    ) -> impl Future<Output = Result<Registered, Error>> + Send;
}

pub async fn all(monitor: &impl Monitor, children: Vec<Child>) -> Result<Vec<Registered>, Error> {
    let mut dependents = vec![Vec::new(); children.len()];
    for (at, child) in children.iter().enumerate() {
        child.dependencies.iter().for_each(|dependency| dependents[*dependency].push(at));
    }
    let mut waiting: Vec<_> = children.iter().map(|child| child.dependencies.len()).collect();
    let mut free: Vec<_> = (0..children.len()).filter(|at| waiting[*at] == 0).collect();
    let mut registered = vec![Registered::default(); children.len()];
    let mut children: Vec<_> = children.into_iter().map(Some).collect();

    let mut running = FuturesUnordered::new();
    loop {
        for at in free.drain(..) {
            let Some(child) = children[at].take() else { continue };
            let dependencies = child.dependencies.iter().map(|at| registered[*at].urn.clone()).collect();
            running.push(async move { (at, monitor.register(child, dependencies).await) });
        }
        let Some((at, result)) = running.next().await else { return Ok(registered) };
        registered[at] = result?;
        for &dependent in &dependents[at] {
            waiting[dependent] -= 1;
            free.extend((waiting[dependent] == 0).then_some(dependent));
        }
    }
}
