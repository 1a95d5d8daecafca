//! From a job's `matrix` to its legs.

use super::expression::Value;

/// GitHub's limit.
const MOST_LEGS: usize = 256;
/// Before `exclude`, which must not take long.
const MOST_COMBINATIONS: usize = 65_536;

#[derive(Debug, Clone, Default)]
pub struct Leg {
    values: Vec<(String, Value)>,
    /// How many of them, from the first, are in its name.
    named: usize,
}

impl Leg {
    /// The `matrix` context.
    pub fn context(&self) -> Value {
        if self.values.is_empty() {
            Value::Null
        } else {
            Value::object(self.values.iter().cloned())
        }
    }

    /// What follows a job's name, such as ` (3.12, ubuntu-latest)`.
    pub fn suffix(&self) -> String {
        let mut words: Vec<String> =
            self.values[..self.named].iter().flat_map(|(_, it)| scalars(it)).collect();
        words.retain(|word| !word.is_empty());
        if words.is_empty() { String::new() } else { format!(" ({})", words.join(", ")) }
    }

    fn has(&self, (key, wanted): &(String, Value)) -> bool {
        self.values.iter().any(|(own, value)| own.eq_ignore_ascii_case(key) && fits(value, wanted))
    }
}

pub fn legs(matrix: &Value) -> Result<Vec<Leg>, String> {
    let is_axis = |key: &str| !matches!(key, "include" | "exclude") && matrix.get(key).is_some();
    let axes: Vec<_> = matrix.entries().iter().filter(|(key, _)| is_axis(key)).collect();
    let mut legs = combinations(&axes)?;
    for exclude in listed(matrix, "exclude")? {
        if let Some((key, _)) = exclude.entries().iter().find(|(key, _)| !is_axis(key)) {
            return Err(format!("`exclude` names `{key}`, which the matrix does not have"));
        }
        legs.retain(|leg| !exclude.entries().iter().all(|entry| leg.has(entry)));
    }
    let too_many = || format!("the matrix makes over {MOST_LEGS} jobs");
    let combined = Some(legs.len()).filter(|&count| count <= MOST_LEGS).ok_or_else(too_many)?;
    for include in listed(matrix, "include")? {
        let (chosen, added): (Vec<_>, Vec<_>) =
            include.entries().iter().partition(|(key, _)| is_axis(key));
        let mut is_used = false;
        for leg in legs[..combined].iter_mut().filter(|leg| chosen.iter().all(|it| leg.has(it))) {
            leg.values
                .retain(|(own, _)| added.iter().all(|(key, _)| !own.eq_ignore_ascii_case(key)));
            leg.values.extend(added.iter().copied().cloned());
            is_used = true;
        }
        let values = include.entries().to_vec();
        legs.extend((!is_used).then_some(Leg { named: values.len(), values }));
    }
    match legs.len() {
        0 => Err("the matrix makes no job".to_owned()),
        1..=MOST_LEGS => Ok(legs),
        _ => Err(too_many()),
    }
}

/// The first axis changes slowest.
fn combinations(axes: &[&(String, Value)]) -> Result<Vec<Leg>, String> {
    let mut legs = Vec::from_iter((!axes.is_empty()).then(Leg::default));
    for (key, values) in axes {
        let values = match values {
            Value::Array(values) if !values.is_empty() => values,
            _ => return Err(format!("the matrix's `{key}` must be a list of one or more values")),
        };
        if legs.len() * values.len() > MOST_COMBINATIONS {
            return Err(format!("the matrix has over {MOST_COMBINATIONS} combinations"));
        }
        let extended = |leg: &Leg, value: &Value| Leg {
            values: leg.values.iter().cloned().chain([(key.clone(), value.clone())]).collect(),
            named: leg.named + 1,
        };
        legs = legs.iter().flat_map(|leg| values.iter().map(|it| extended(leg, it))).collect();
    }
    Ok(legs)
}

fn listed<'a>(matrix: &'a Value, key: &str) -> Result<&'a [Value], String> {
    let is_map = |item: &Value| matches!(item, Value::Object(_));
    match matrix.get(key) {
        None | Some(Value::Null) => Ok(&[]),
        Some(Value::Array(items)) if items.len() <= 4 * MOST_LEGS && items.iter().all(is_map) => {
            Ok(items)
        }
        Some(_) => {
            Err(format!("the matrix's `{key}` must be a list of at most {} maps", 4 * MOST_LEGS))
        }
    }
}

/// A map fits if it has all that `wanted` names, whatever else it has.
fn fits(value: &Value, wanted: &Value) -> bool {
    match (value, wanted) {
        (_, Value::Object(all)) => {
            all.iter().all(|(key, it)| value.get(key).is_some_and(|own| fits(own, it)))
        }
        (Value::Array(own), Value::Array(all)) => {
            own.len() >= all.len() && own.iter().zip(all.iter()).all(|(own, it)| fits(own, it))
        }
        _ => value.equals(wanted),
    }
}

fn scalars(value: &Value) -> Vec<String> {
    if value.is_scalar() {
        vec![value.to_string()]
    } else {
        value.children().iter().flat_map(scalars).collect()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    fn expanded(matrix: serde_json::Value) -> Result<Vec<serde_json::Value>, String> {
        Ok(legs(&matrix.into())?.iter().map(|leg| leg.context().to_json()).collect())
    }

    #[test]
    fn excludes_go_first_and_an_include_extends_only_the_combinations_that_are_left() {
        let matrix = json!({
            "os": ["linux", "mac"], "db": [{ "kind": "pg", "v": 16 }, { "kind": "my" }],
            "exclude": [{ "os": "mac", "db": { "kind": "pg" } }, { "os": "linux", "db": { "kind": "my" } }],
            "include": [{ "slow": 1 }, { "os": "mac", "slow": 2 }, { "os": "bsd" }, { "os": "bsd", "slow": 3 }],
        });
        let expected = [
            json!({ "os": "linux", "db": { "kind": "pg", "v": 16 }, "slow": 1 }),
            json!({ "os": "mac", "db": { "kind": "my" }, "slow": 2 }),
            json!({ "os": "bsd" }),
            json!({ "os": "bsd", "slow": 3 }),
        ];
        assert_eq!(expanded(matrix.clone()).unwrap(), expected);
        let names: Vec<String> = legs(&matrix.into()).unwrap().iter().map(Leg::suffix).collect();
        assert_eq!(names, [" (linux, pg, 16)", " (mac, my)", " (bsd)", " (bsd, 3)"]);
    }

    proptest! {
        #![proptest_config(crate::seeded(128))]

        #[test]
        fn there_is_a_leg_for_each_combination_up_to_the_limit(sizes in prop::collection::vec(1..9_usize, 1..8)) {
            let axis = |(place, &size): (usize, &usize)| (format!("k{place}"), json!((0..size).collect::<Vec<_>>()));
            let count = expanded(sizes.iter().enumerate().map(axis).collect()).map(|all| all.len());
            prop_assert_eq!(count.ok(), Some(sizes.iter().product()).filter(|&all| all <= MOST_LEGS));
        }
    }
}
