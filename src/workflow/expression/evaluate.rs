//! Evaluating a parsed expression.

use std::cmp::Ordering::{Equal, Greater, Less};

use github_actions_expressions::Expr;
use github_actions_expressions::call::{Call, Function};
use github_actions_expressions::literal::Literal;
use github_actions_expressions::op::{BinExpr, BinOp, UnOp};

use super::{Course, Scope, Value, functions, hash_files};

/// How far a path such as `a.*.b` has come.
enum Reached {
    One(Value),
    /// After a `*`, each further step is taken from all of these.
    Each(Vec<Value>),
}

impl Scope {
    pub(super) fn value_of(&self, expression: &Expr<'_>) -> Result<Value, String> {
        Ok(match self.reach(expression)? {
            Reached::One(value) => value,
            Reached::Each(values) => Value::Array(values.into()),
        })
    }

    fn reach(&self, expression: &Expr<'_>) -> Result<Reached, String> {
        Ok(Reached::One(match expression {
            Expr::Literal(Literal::Null) => Value::Null,
            Expr::Literal(Literal::Boolean(bool)) => Value::Bool(*bool),
            Expr::Literal(Literal::Number(number)) => Value::Number(*number),
            Expr::Literal(Literal::String(text)) => Value::from(&**text),
            Expr::Identifier(name) => self
                .contexts
                .get(name.as_str())
                .cloned()
                .ok_or_else(|| format!("there is no context named `{}` here", name.as_str()))?,
            Expr::Context(path) => {
                let (first, steps) = path.parts.split_first().ok_or("a path is empty")?;
                return steps
                    .iter()
                    .try_fold(self.reach(first)?, |from, step| self.step(from, step));
            }
            Expr::UnExpr { op: UnOp::Not, expr } => Value::Bool(!self.value_of(expr)?.is_truthy()),
            Expr::BinExpr(binary) => self.binary(binary)?,
            Expr::Call(call) => self.call(call)?,
            Expr::Star | Expr::Index(_) => return Err("`*` and `[ ]` must follow a value".into()),
        }))
    }

    fn step(&self, from: Reached, step: &Expr<'_>) -> Result<Reached, String> {
        let key = match step {
            Expr::Identifier(name) => Some(name.as_str().into()),
            Expr::Index(index) if index.inner != Expr::Star => Some(self.value_of(index)?),
            _ => None,
        };
        Ok(match (from, key) {
            (Reached::One(value), Some(key)) => {
                Reached::One(child(&value, &key).unwrap_or_default())
            }
            (Reached::One(value), None) => Reached::Each(value.children()),
            (Reached::Each(all), Some(key)) => {
                Reached::Each(all.iter().filter_map(|value| child(value, &key)).collect())
            }
            (Reached::Each(all), None) => {
                Reached::Each(all.iter().flat_map(Value::children).collect())
            }
        })
    }

    fn binary(&self, BinExpr { lhs, op, rhs }: &BinExpr<'_>) -> Result<Value, String> {
        let left = self.value_of(lhs)?;
        let holds_for: &[_] = match op {
            BinOp::And if !left.is_truthy() => return Ok(left),
            BinOp::Or if left.is_truthy() => return Ok(left),
            BinOp::And | BinOp::Or => return self.value_of(rhs),
            BinOp::Neq => &[None, Some(Less), Some(Greater)],
            BinOp::Eq => &[Some(Equal)],
            BinOp::Lt => &[Some(Less)],
            BinOp::Le => &[Some(Less), Some(Equal)],
            BinOp::Gt => &[Some(Greater)],
            BinOp::Ge => &[Some(Greater), Some(Equal)],
        };
        Ok(Value::Bool(holds_for.contains(&left.compare(&self.value_of(rhs)?))))
    }

    /// The parser has counted the arguments, but for those of `format`.
    fn call(&self, Call { func, args }: &Call<'_>) -> Result<Value, String> {
        let optional = |place: usize| args.get(place).map(|it| self.value_of(it));
        let arg = |place| optional(place).unwrap_or_else(|| Err("an argument is missing".into()));
        let texts = |test| Ok(Value::Bool(functions::as_texts(&arg(0)?, &arg(1)?, test)));
        let text = match func {
            Function::Contains => return Ok(Value::Bool(functions::contains(&arg(0)?, &arg(1)?))),
            Function::StartsWith => return texts(|text, part| text.starts_with(part)),
            Function::EndsWith => return texts(|text, part| text.ends_with(part)),
            Function::FromJSON => {
                let json = serde_json::from_str::<serde_json::Value>(&arg(0)?.to_string());
                return json
                    .map(Value::from)
                    .map_err(|error| format!("`fromJSON` got no JSON: {error}"));
            }
            Function::Case => {
                for place in (1..args.len()).step_by(2) {
                    match arg(place - 1)? {
                        Value::Bool(true) => return arg(place),
                        Value::Bool(false) => {}
                        _ => return Err("each test in `case` must be true or false".into()),
                    }
                }
                return arg(args.len() - 1);
            }
            Function::Always => return Ok(Value::Bool(true)),
            Function::Success => return Ok(Value::Bool(self.course == Course::Success)),
            Function::Failure => return Ok(Value::Bool(self.course == Course::Failure)),
            Function::Cancelled => return Ok(Value::Bool(self.course == Course::Cancelled)),
            Function::HashFiles => {
                let top = self.workspace.as_ref().ok_or("only a step can use `hashFiles`")?;
                let patterns = (0..args.len()).map(|place| Ok(arg(place)?.to_string()));
                hash_files::in_folder(top, &patterns.collect::<Result<Vec<_>, String>>()?)?
            }
            Function::Format => {
                functions::format(&arg(0)?.to_string(), |it| optional(it.checked_add(1)?))?
            }
            Function::Join => functions::join(&arg(0)?, optional(1).transpose()?.as_ref()),
            Function::ToJSON => format!("{:#}", arg(0)?.to_json()),
        };
        super::require_short(&text)?;
        Ok(text.as_str().into())
    }
}

#[allow(
    clippy::cast_possible_truncation,
    clippy::cast_sign_loss,
    reason = "an index is rounded down"
)]
fn child(of: &Value, key: &Value) -> Option<Value> {
    match of {
        Value::Array(items) => items.get(Some(key.as_number()).filter(|it| *it >= 0.0)? as usize),
        _ => of.get(&key.to_string()).filter(|_| key.is_scalar()),
    }
    .cloned()
}
