mod changes;
mod explaining;
mod forecasts;
mod predicting;
mod saving;
mod significance;
mod support;
mod training;
