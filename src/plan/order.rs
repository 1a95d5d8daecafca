//! Putting things after those that they need.

/// The written order, except that what each needs moves ahead of it. The error is a cycle.
pub fn after_needs(needs: &[Vec<usize>]) -> Result<Vec<usize>, Vec<usize>> {
    let (mut is_seen, mut is_placed) = (vec![false; needs.len()], vec![false; needs.len()]);
    let mut order = Vec::new();
    for start in 0..needs.len() {
        let mut path = vec![(start, needs[start].iter())];
        while let Some((index, rest)) = path.last_mut().filter(|(index, _)| !is_placed[*index]) {
            is_seen[*index] = true;
            match rest.find(|&&need| !is_placed[need]) {
                Some(&need) if is_seen[need] => {
                    let cycle = path.iter().map(|(index, _)| *index).skip_while(|&at| at != need);
                    return Err(cycle.chain([need]).collect());
                }
                Some(&need) => path.push((need, needs[need].iter())),
                None => {
                    is_placed[*index] = true;
                    order.push(*index);
                    path.pop();
                }
            }
        }
    }
    Ok(order)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(512))]

        #[test]
        fn the_order_meets_every_need_or_a_real_cycle_is_named(
            needs in prop::collection::vec(prop::collection::vec(0..8_usize, 0..2), 8),
        ) {
            match after_needs(&needs) {
                Ok(order) => {
                    prop_assert_eq!(order.len(), needs.len());
                    for (place, &index) in order.iter().enumerate() {
                        prop_assert!(!order[..place].contains(&index));
                        prop_assert!(needs[index].iter().all(|need| order[..place].contains(need)));
                    }
                }
                Err(cycle) => {
                    prop_assert!(cycle.len() > 1 && cycle.first() == cycle.last());
                    prop_assert!(cycle.windows(2).all(|pair| needs[pair[0]].contains(&pair[1])));
                }
            }
        }
    }
}
