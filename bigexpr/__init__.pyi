# The public names. `__init__.py` reads this list, and imports each name on first use.
from . import datasets as datasets
from .api.calibrate import calibrate as calibrate
from .api.compare import compare as compare
from .api.compare import rank as rank
from .api.convert import convert as convert
from .api.dataset import filter_genes as filter_genes
from .api.dataset import log_cpm as log_cpm
from .api.dataset import tmm as tmm
from .api.demo import demo as demo
from .api.explore import explore as explore
from .api.export import export as export
from .api.info import info as info
from .api.normalize import normalize as normalize
from .api.open import open as open
from .api.predict import Model as Model
from .api.predict import load_model as load_model
from .api.predict import predict as predict
from .api.train import train as train
from .errors import InputError as InputError
from .estimators.learners import ClusterEnsemble as ClusterEnsemble
from .estimators.learners import ForestClassifier as ForestClassifier
from .estimators.learners import KNNClassifier as KNNClassifier
from .estimators.learners import SVMClassifier as SVMClassifier
from .estimators.path_cv import CoxPathCV as CoxPathCV
from .estimators.path_cv import LinearPathCV as LinearPathCV
from .estimators.path_cv import LogisticPathCV as LogisticPathCV
from .estimators.pipeline import pipeline as pipeline
from .estimators.selectors import AnovaFilter as AnovaFilter
from .estimators.selectors import ForestRanking as ForestRanking
from .estimators.selectors import GeneClusters as GeneClusters
from .estimators.selectors import NonSpecificFilter as NonSpecificFilter
from .estimators.transformers import ExpressionFilter as ExpressionFilter
from .estimators.transformers import TMMNormalizer as TMMNormalizer
from .stats.splits import DonorKFold as DonorKFold

__version__: str
