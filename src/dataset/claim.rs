//! Claims, which keep writers with different recipes from mixing their files in one capture.

use serde::{Deserialize, Serialize};

use super::Dataset;
use super::layout::claim_key;
use crate::{Error, Result};

/// All that decides a capture's rows. Writers with equal recipes write equal files, so they need no lock.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub struct Recipe {
    pub source: String,
    pub version: String,
    pub fingerprint: String,
    /// The options that change rows of this source, as text.
    #[serde(default)]
    pub options: String,
}

impl Recipe {
    /// How `self` departs from an earlier recipe, in words. `None` if it does not.
    pub fn change_from(&self, earlier: &Self) -> Option<String> {
        if self.source != earlier.source {
            Some(format!(
                "from its {} files, not its {} files",
                earlier.source, self.source
            ))
        } else if self.fingerprint != earlier.fingerprint {
            Some("from files with other names or sizes".to_owned())
        } else if self.options != earlier.options {
            Some(format!(
                "with other options ({})",
                if earlier.options.is_empty() {
                    "none"
                } else {
                    &earlier.options
                }
            ))
        } else {
            (self.version != earlier.version).then(|| format!("by wavelake {}", earlier.version))
        }
    }
}

#[derive(Deserialize, Serialize)]
struct Claim {
    #[serde(flatten)]
    recipe: Recipe,
    /// Files of another recipe may still be there.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    replacing: bool,
}

impl Dataset {
    fn read_claim(&self, capture_id: &str) -> Result<Option<Claim>> {
        Ok(self
            .storage
            .read(&claim_key(capture_id))?
            .and_then(|content| serde_json::from_slice(&content).ok()))
    }

    /// The recipe that the capture was claimed with. `None` if there is no readable claim.
    pub fn claimed_recipe(&self, capture_id: &str) -> Result<Option<Recipe>> {
        Ok(self.read_claim(capture_id)?.map(|claim| claim.recipe))
    }

    /// Claims a capture for `recipe`. Returns whether files of another recipe may be there, which the caller must
    /// replace or delete before it calls [`Dataset::settle_claim`].
    pub(super) fn claim(&self, capture_id: &str, recipe: &Recipe, force: bool) -> Result<bool> {
        let key = claim_key(capture_id);
        let staged = |replacing| {
            self.stage_json(
                &key,
                &Claim {
                    recipe: recipe.clone(),
                    replacing,
                },
            )
        };
        if self.storage.publish_if(&key, None, staged(false)?)? {
            return Ok(false);
        }
        let change = match self.read_claim(capture_id)? {
            Some(earlier) => match recipe.change_from(&earlier.recipe) {
                Some(change) => change,
                None => return Ok(earlier.replacing),
            },
            // S3 also turns a writer away while another's request is still under way.
            None if self.storage.publish_if(&key, None, staged(false)?)? => return Ok(false),
            None if self.claimed_recipe(capture_id)?.as_ref() == Some(recipe) => return Ok(false),
            None => "by a run whose claim is unreadable".to_owned(),
        };
        if !force {
            return Err(Error::busy(format!(
                "capture {capture_id} was begun {change}. If that run is over, add --force to start again"
            )));
        }
        self.storage
            .publish(vec![(key.clone(), staged(true)?)])
            .map(|()| true)
    }

    /// Fails if another recipe has taken the claim by force, since the files of the two may then be mixed.
    pub(super) fn settle_claim(
        &self,
        capture_id: &str,
        recipe: &Recipe,
        has_cleared: bool,
    ) -> Result<()> {
        let key = claim_key(capture_id);
        match self.read_claim(capture_id)? {
            Some(claim) if claim.recipe == *recipe && claim.replacing && has_cleared => {
                let settled = self.stage_json(
                    &key,
                    &Claim {
                        recipe: claim.recipe,
                        replacing: false,
                    },
                )?;
                self.storage.publish(vec![(key, settled)])
            }
            Some(claim) if claim.recipe == *recipe => Ok(()),
            _ => Err(Error::busy(format!(
                "another run replaced capture {capture_id} while this one wrote it. \
                 When both are over, convert it once more with --force"
            ))),
        }
    }
}
