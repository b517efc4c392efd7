from . import boards as boards
from . import builds as builds
from . import bundles as bundles
from . import caches as caches
from . import models as models
from . import recipes as recipes
from . import releases as releases
