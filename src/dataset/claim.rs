//! Claims, which keep writers with different recipes from mixing their files in one capture.

use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use super::Dataset;
use super::layout::{CLAIMS, claim_key, is_id};
use crate::{Error, Result};

/// All that decides a capture's rows. Writers with equal recipes write equal files, so they need
/// not take turns.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Recipe {
    pub source: String,
    pub version: String,
    pub fingerprint: String,
    /// That of a run's files of calls, ranges, copies and samples, and empty if it has none. `None`
    /// for other captures, or if the first release wrote the claim.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sibling_fingerprint: Option<String>,
    /// The options that change rows of this source, as text.
    #[serde(default)]
    pub options: String,
    /// `None` if the capture needs none, or if the first release wrote the claim.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub disassembler: Option<String>,
}

impl Recipe {
    /// How an earlier recipe differs from this one, in words. `None` if it does not.
    pub fn change_from(&self, earlier: &Self) -> Option<String> {
        if self.source != earlier.source {
            let (then, now) = (&earlier.source, &self.source);
            return Some(format!("from its {then} files, not its {now} files"));
        }
        if self.fingerprint != earlier.fingerprint {
            return Some("from files with other names or sizes".to_owned());
        }
        if are_known_to_differ(&earlier.sibling_fingerprint, &self.sibling_fingerprint) {
            return Some("from other files of calls, ranges, copies or samples".to_owned());
        }
        if self.options != earlier.options {
            let then = if earlier.options.is_empty() {
                "none"
            } else {
                &earlier.options
            };
            return Some(format!("with other options ({then})"));
        }
        if are_known_to_differ(&earlier.disassembler, &self.disassembler) {
            let then = earlier.disassembler.as_deref().unwrap_or_default();
            return Some(format!("with another disassembler ({then})"));
        }
        (self.version != earlier.version).then(|| format!("by wavelake {}", earlier.version))
    }

    fn agrees_with(&self, other: &Self) -> bool {
        self.change_from(other).is_none()
    }
}

fn are_known_to_differ(one: &Option<String>, other: &Option<String>) -> bool {
    one.is_some() && other.is_some() && one != other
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
        let content = self.storage.read(&claim_key(capture_id))?;
        Ok(content.and_then(|content| serde_json::from_slice(&content).ok()))
    }

    fn stage_claim(&self, key: &str, recipe: &Recipe, replacing: bool) -> Result<NamedTempFile> {
        let recipe = recipe.clone();
        self.stage_json(key, &Claim { recipe, replacing })
    }

    /// The ids of the captures that a writer has begun, whether or not it committed them.
    pub(super) fn claimed_ids(&self) -> Result<Vec<String>> {
        let mut names = self.storage.list(CLAIMS)?;
        names.retain(|name| is_id(name));
        Ok(names)
    }

    /// The recipe that the capture was claimed with. `None` if there is no readable claim.
    pub fn claimed_recipe(&self, capture_id: &str) -> Result<Option<Recipe>> {
        Ok(self.read_claim(capture_id)?.map(|claim| claim.recipe))
    }

    /// Claims a capture for `recipe`. Returns whether files of another recipe may be there, which
    /// the caller must replace or delete before it calls [`Dataset::settle_claim`].
    pub(super) fn claim(&self, capture_id: &str, recipe: &Recipe, force: bool) -> Result<bool> {
        let key = claim_key(capture_id);
        let create = || {
            self.storage
                .publish_if(&key, None, self.stage_claim(&key, recipe, false)?)
        };
        if create()? {
            return Ok(false);
        }
        let earlier = match self.read_claim(capture_id)? {
            // S3 also turns a writer away while another's request is still under way.
            None if create()? => return Ok(false),
            None => self.read_claim(capture_id)?,
            earlier => earlier,
        };
        let change = match earlier {
            Some(earlier) => match recipe.change_from(&earlier.recipe) {
                Some(change) => change,
                None => return Ok(earlier.replacing),
            },
            None => "by a run whose claim is unreadable".to_owned(),
        };
        if !force {
            return Err(Error::busy(format!(
                "capture {capture_id} was begun {change}. \
                 If that run is over, add --force to start again"
            )));
        }
        let claim = self.stage_claim(&key, recipe, true)?;
        self.storage.publish(vec![(key, claim)])?;
        Ok(true)
    }

    /// Records that only files of `recipe` are left, if the caller has cleared the others. Fails
    /// if another recipe has taken the claim by force, since their files may then be mixed.
    pub(super) fn settle_claim(
        &self,
        capture_id: &str,
        recipe: &Recipe,
        has_cleared: bool,
    ) -> Result<()> {
        let claim = self.read_claim(capture_id)?;
        let Some(claim) = claim.filter(|claim| recipe.agrees_with(&claim.recipe)) else {
            return Err(Error::busy(format!(
                "another run replaced capture {capture_id} while this one wrote it. \
                 When both are over, convert it once more with --force"
            )));
        };
        // All files are now of this recipe, so a claim that names no disassembler learns it.
        let is_outdated = claim.replacing || claim.recipe.disassembler != recipe.disassembler;
        if has_cleared && is_outdated {
            let key = claim_key(capture_id);
            let settled = self.stage_claim(&key, recipe, false)?;
            self.storage.publish(vec![(key, settled)])?;
        }
        Ok(())
    }
}
