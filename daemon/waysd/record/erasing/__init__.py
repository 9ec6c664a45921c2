from waysd.record import purge as purge
