mod explaining;
mod predicting;
mod saving;
mod support;
mod training;
mod changes;
mod forecasts;
mod significance;
