//! Fitted trees. They have a shape of our own, so that saved models do not depend on forust's.

use forust_ml::GradientBooster;
use serde::{Deserialize, Serialize};
use serde_json::json;

/// Explaining a tree recurses this deep, so a saved model may go no further.
const MAX_DEPTH: usize = 32;

/// The trees behind one score: the number, the log-odds of the positive class, or one class of many.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Forest {
    pub base: f64,
    /// Leaves are in these units, which keeps a target of any size within f32.
    pub scale: f64,
    pub trees: Vec<Tree>,
}

/// The root is first, and children follow their parent.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Tree(pub Vec<Node>);

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Node {
    /// `cover` is the weight of the training rows that ended here.
    Leaf { value: f32, cover: f32 },
    /// Values `below` the threshold go `left`, and others to the node after it.
    Split {
        slot: usize,
        below: f64,
        left: usize,
        missing_left: bool,
    },
}

impl Forest {
    pub fn score(&self, slots: &[f64]) -> f64 {
        self.base + self.scale * self.trees.iter().map(|tree| tree.value(slots)).sum::<f64>()
    }

    /// The same trees as forust's, for its Shapley values. It has no constructor for a node but serde.
    pub fn to_forust(&self) -> GradientBooster {
        let mut booster = GradientBooster::default().set_base_score(0.0);
        booster.trees = self.trees.iter().map(Tree::to_forust).collect();
        booster
    }

    pub fn is_sound(&self, slots: usize) -> bool {
        self.trees.iter().all(|tree| tree.is_sound(slots))
    }
}

impl Tree {
    pub fn value(&self, slots: &[f64]) -> f64 {
        let mut at = 0;
        loop {
            match self.0[at] {
                Node::Leaf { value, .. } => return f64::from(value),
                Node::Split {
                    slot,
                    below,
                    left,
                    missing_left,
                } => {
                    let goes_left = (slots[slot] < below) | (missing_left & slots[slot].is_nan());
                    at = left + usize::from(!goes_left);
                }
            }
        }
    }

    fn to_forust(&self) -> forust_ml::tree::Tree {
        let blank = json!({"nodes": [{
            "num": 0, "weight_value": 0, "hessian_sum": 0, "depth": 0, "split_value": 0, "split_feature": 0,
            "split_gain": 0, "missing_node": 0, "left_child": 0, "right_child": 0, "is_leaf": true,
        }]});
        let mut tree = forust_ml::tree::Tree::new();
        for _ in &self.0 {
            tree.nodes.extend(
                forust_ml::tree::Tree::deserialize(&blank)
                    .expect("a node of the pinned forust")
                    .nodes,
            );
        }
        for (at, node) in self.0.iter().enumerate().rev() {
            match *node {
                Node::Leaf { value, cover } => {
                    (tree.nodes[at].weight_value, tree.nodes[at].hessian_sum) = (value, cover)
                }
                Node::Split {
                    slot,
                    below,
                    left,
                    missing_left,
                } => {
                    let cover = tree.nodes[left].hessian_sum + tree.nodes[left + 1].hessian_sum;
                    let node = &mut tree.nodes[at];
                    (
                        node.is_leaf,
                        node.hessian_sum,
                        node.split_feature,
                        node.split_value,
                    ) = (false, cover, slot, below);
                    (node.left_child, node.right_child) = (left, left + 1);
                    node.missing_node = left + usize::from(!missing_left);
                }
            }
        }
        tree
    }

    fn is_sound(&self, slots: usize) -> bool {
        let mut depths = vec![None; self.0.len()];
        let Some(root) = depths.first_mut() else {
            return false;
        };
        *root = Some(0);
        self.0
            .iter()
            .enumerate()
            .all(|(at, node)| match (*node, depths[at]) {
                (Node::Leaf { value, cover }, Some(_)) => {
                    value.is_finite() && (1e-9..1e12).contains(&cover)
                }
                (Node::Split { slot, left, .. }, Some(depth))
                    if slot < slots && depth < MAX_DEPTH =>
                {
                    depths
                        .get_mut(left..left.saturating_add(2))
                        .is_some_and(|children| {
                            children
                                .iter_mut()
                                .all(|child| child.replace(depth + 1).is_none())
                        })
                }
                _ => false,
            })
    }
}

/// Turns a row's scores into probabilities in place: of the positive class from one score, or of each class.
pub(crate) fn squash(scores: &mut [f64]) {
    if let [score] = scores {
        *score = 1.0 / (1.0 + (-*score).exp());
        return;
    }
    let highest = scores.iter().copied().fold(f64::MIN, f64::max);
    scores
        .iter_mut()
        .for_each(|score| *score = (*score - highest).exp());
    let total: f64 = scores.iter().sum();
    scores.iter_mut().for_each(|score| *score /= total);
}

/// One probability a class.
pub(crate) fn probabilities(mut scores: Vec<f64>) -> Vec<f64> {
    squash(&mut scores);
    if let [positive] = scores[..] {
        scores.insert(0, 1.0 - positive);
    }
    scores
}

/// The index of the first of the largest.
pub(crate) fn largest(values: &[f64]) -> usize {
    (0..values.len()).fold(0, |best, index| {
        if values[index] > values[best] {
            index
        } else {
            best
        }
    })
}
