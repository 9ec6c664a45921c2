from waysd.base.project import normalised as normalised
from waysd.base.project import relative

relative_path = relative
